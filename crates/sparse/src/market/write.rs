//! Writing Matrix Market files.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use kernsmith_support::file::write_whole;

use crate::{Error, Matrix, Result};

impl Matrix {
    /// Writes a `coordinate general` Matrix Market file, gzipped if `path` ends in `.gz`.
    ///
    /// Every value reads back exactly. `path` gets the whole file or stays as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.write_file(path).map_err(|cause| Error::Io { action: "write", path: Some(path.into()), cause })
    }

    /// Like [`write`](Self::write), as plain text to any stream.
    pub fn write_to(&self, mut stream: impl Write) -> Result<()> {
        self.write_text(&mut stream).map_err(|cause| Error::Io { action: "write", path: None, cause })
    }

    fn write_file(&self, path: &Path) -> io::Result<()> {
        let gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        write_whole(path, |file| {
            if !gzipped {
                return self.write_text(file);
            }
            let mut encoder = GzEncoder::new(file, Compression::default());
            self.write_text(&mut encoder)?;
            encoder.try_finish()
        })
    }

    fn write_text(&self, stream: &mut dyn Write) -> io::Result<()> {
        let ([rows, columns], complex) = (self.shape(), self.dtype().is_complex());
        let mut out = BufWriter::with_capacity(1 << 16, stream);
        writeln!(
            out,
            "%%MatrixMarket matrix coordinate {} general",
            if complex { "complex" } else { "real" }
        )?;
        writeln!(out, "{rows} {columns} {}", self.nnz())?;
        for row in 0..rows {
            for entry in self.row(row) {
                // `Debug` gives the shortest digits that read back, with an exponent only where it helps.
                let (column, value) = (self.columns()[entry], self.value(entry));
                match complex {
                    true => writeln!(out, "{} {} {:?} {:?}", row + 1, column + 1, value.re, value.im)?,
                    false => writeln!(out, "{} {} {:?}", row + 1, column + 1, value.re)?,
                }
            }
        }
        out.flush()
    }
}
