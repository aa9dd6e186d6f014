//! Knowing a file's format by its first bytes, so that a reader can name a wrong file without reading it whole.

use std::io::{self, Read};

/// How many bytes tell the format.
const START: usize = 512;

/// How every .npy file starts.
pub const NPY: &[u8] = b"\x93NUMPY";
/// How every gzipped file starts.
pub const GZIP: &[u8] = b"\x1f\x8b";

const UNPACK: &str = "unpack it, and read the file inside";
const EXPORT: &str = "export its content as text";
const CHECK: &str = "check that this is the right file";

/// Where a signature stands, its bytes, the format's name, and what to do. The first that fits counts.
const FORMATS: &[(usize, &[u8], &str, &str)] = &[
    (0, NPY, "a NumPy .npy file", CHECK),
    (0, GZIP, "compressed with gzip", UNPACK),
    (4, b"1AY&SY", "compressed with bzip2", UNPACK),
    (0, b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard (zstd)", UNPACK),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4", UNPACK),
    (0, b"\x1f\x9d", "compressed with Unix compress (.Z)", UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (256, b"\0ustar", "a tar archive", UNPACK),
    (0, b"MATLAB 5.0 MAT-file", "a MATLAB .mat file", EXPORT),
    (0, b"MATLAB 7.3 MAT-file", "a MATLAB .mat file", EXPORT),
    (0, b"\x89HDF\r\n", "an HDF5 file", EXPORT),
    (0, b"CDF\x01", "a NetCDF file", EXPORT),
    (0, b"CDF\x02", "a NetCDF file", EXPORT),
    (0, b"PAR1\x15", "a Parquet file", EXPORT),
    (0, b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (0, b"SQLite format 3\0", "an SQLite database", EXPORT),
    (0, b"\xd0\xcf\x11\xe0", "an Excel .xls workbook, or another old Office file", EXPORT),
    (0, b"TDSm", "a LabVIEW TDMS file", EXPORT),
    (2, b":WFM#", "a Tektronix .wfm waveform", EXPORT),
    (11, b"WAVEDESC\0", "a LeCroy .trc waveform", EXPORT),
    (8, b"WAVEfmt ", "a WAV sound file", EXPORT),
    (0, b"\x00\x12\x7b\x50", "a PETSc binary matrix", EXPORT),
    (0, b"\x80\x02", "a Python pickle", EXPORT),
    (0, b"\x80\x03", "a Python pickle", EXPORT),
    (0, b"\x80\x04", "a Python pickle", EXPORT),
    (0, b"\x80\x05", "a Python pickle", EXPORT),
    (0, b"%PDF-", "a PDF document", CHECK),
    (0, b"\x89PNG", "a PNG image", CHECK),
    (0, b"\xff\xd8\xff", "a JPEG image", CHECK),
    (0, b"\x7fELF", "a compiled ELF file", CHECK),
];

/// Zip archives, by a part of their first member's name.
const ZIPPED: &[(&[u8], &str, &str)] = &[
    (b".npy", "a NumPy or SciPy .npz archive", "save one array with `numpy.save` or `scipy.io.mmwrite`"),
    (b"data.pkl", "a PyTorch file", "save one array with `numpy.save`"),
    (b"opendocument", "an OpenDocument file, such as an .ods workbook", EXPORT),
    (b"[Content_Types]", "an Excel .xlsx workbook, or another Office file", EXPORT),
    (b"_rels/", "an Excel .xlsx workbook, or another Office file", EXPORT),
    (b"docProps/", "an Excel .xlsx workbook, or another Office file", EXPORT),
    (b"xl/", "an Excel .xlsx workbook", EXPORT),
    (b"GINsim", "a GINsim .zginml archive", CHECK),
    (b"PK", "a zip archive", UNPACK),
];

/// The first bytes of `stream`, and the stream as it was.
pub fn peek<R: Read>(mut stream: R) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    stream.by_ref().take(START as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(stream)))
}

/// Fails, naming the format if it is known, unless `start` is how a text file might start.
pub fn check_text(start: &[u8]) -> io::Result<()> {
    let start = &start[..start.len().min(START)];
    match identify(start) {
        Some((name, help)) => Err(io::Error::other(format!("it is {name}; {help}"))),
        None => Ok(()),
    }
}

/// Up to `limit` bytes of a file that [`check_text`] accepts.
pub fn read_text(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let ((start, stream), mut bytes) = (peek(stream)?, Vec::new());
    check_text(&start)?;
    stream.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn identify(start: &[u8]) -> Option<(&'static str, &'static str)> {
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        let holds = |part: &[u8]| start[..start.len().min(128)].windows(part.len()).any(|it| it == part);
        return ZIPPED.iter().find(|(part, ..)| holds(part)).map(|&(_, name, help)| (name, help));
    }
    let fits = |at: usize, signature| start.get(at..).is_some_and(|rest| rest.starts_with(signature));
    if let Some(&(.., name, help)) = FORMATS.iter().find(|&&(at, signature, ..)| fits(at, signature)) {
        return Some((name, help));
    }
    // A tenth of random bytes are control characters. A stray one does not make a text binary.
    let controls = start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    (controls > 2 + start.len() / 32 && !is_utf16).then_some(("binary, not text", "save it as text in UTF-8"))
}
