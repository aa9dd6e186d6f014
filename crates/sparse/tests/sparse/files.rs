//! Matrix Market files: the forms that people write, the faults that are refused, and writing.

use fastrand::Rng;
use kernsmith_runtime::DType;
use kernsmith_sparse::Matrix;

use crate::reference::*;
use crate::structures::{Structure, Values};

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n";

fn read(text: impl AsRef<[u8]>) -> Vec<Triplet> {
    triplets(&Matrix::read_from(text.as_ref()).unwrap())
}

fn fault(text: impl AsRef<[u8]>) -> String {
    message(Matrix::read_from(text.as_ref()))
}

#[test]
fn saved_forms_read_like_the_clean_one() {
    let clean = format!("{GENERAL}2 3 2\n1 3 150\n2 1 0.45\n");
    let forms = [
        clean.clone(),
        clean.to_uppercase(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n% note\n\t"),
        clean.replace(' ', " \t"),
        clean.replace("%%", "%").trim_end().into(),
        clean.replace("150", "+1.5D+02").replace("0.45", ".45 % half"),
        clean.replace("real", "integer").replace("150", "15e1").replace("2 1", "2.0e+00 +1"),
        format!("\u{feff}\n{clean}"),
        clean.replace("150", "0.15+003").replace("general", "general % note"),
    ];
    let expected = [(0, 2, 150.0.into()), (1, 0, 0.45.into())];
    forms.iter().for_each(|form| assert_eq!(read(form), expected, "{form:?}"));
    let utf16: Vec<_> = forms[9].encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), expected);
    assert_eq!(
        read([GENERAL.as_bytes(), b"% caf\xe9\n", &clean.as_bytes()[GENERAL.len()..]].concat()),
        expected
    );
    let infinite = [(0, 0, f64::INFINITY.into()), (1, 0, f64::NEG_INFINITY.into())];
    assert_eq!(read("%%MatrixMarket vector coordinate integer general\n2 2\n1 1E310\n2 -inf"), infinite);
}

#[test]
fn symmetries_are_mirrored_from_either_triangle() {
    let (z, w) = (Number::new(1.0, 2.0), Number::new(3.0, 4.0));
    for (symmetry, z_image, w_image) in
        [("symmetric", z, w), ("skew-symmetric", -z, -w), ("hermitian", z.conj(), w.conj())]
    {
        let found =
            read(format!("%%MatrixMarket matrix coordinate complex {symmetry}\n3 3 2\n2 1 1 2\n2 3 3 4"));
        assert_eq!(found, [(0, 1, z_image), (1, 0, z), (1, 2, w), (2, 1, w_image)]);
    }
    let found = read("%%MatrixMarket matrix array complex hermitian\n2 2\n5 0\n1 2\n0 0\n");
    assert_eq!(found, [(0, 0, 5.0.into()), (0, 1, z.conj()), (1, 0, z)]);
}

#[test]
fn faults_name_their_line() {
    let cases = [
        ("2 2 3\n1 1 1\n2 2 1\n", "line 2: the header promises 3 entries, but the file has 2"),
        (
            "2 2 1\n1 1 1\n\n2 2 1\n",
            "promises 1 entries, but the file has 2; the first extra one is on line 5",
        ),
        (
            "2000000000 2000000000 900000000000000\n1 1 1\n",
            "promises 900000000000000 entries, but the file has 1",
        ),
        ("2 2 1\n%\n0 1 1\n", "line 4: the row is 0"),
        ("2 2 1\n1 3 1\n", "line 3: column 3 is out of range"),
        ("2 2 1\n18446744073709551617 1 1\n", "line 3: expected a row from 1 to 2"),
        ("2 2 1\n1.5 1 1\n", "line 3: expected a row from 1 to 2, found `1.5`"),
        ("2 2 1\n1 1 1,5\n", "line 3: expected a value, found `1,5`"),
        ("2 2 1\n1 1\n1\n", "line 3: expected a value, but the line ends"),
        ("2 2 1\n1 1 1 2\n", "line 3: expected the end of the entry, found `2`"),
        ("2 2 1\n1 1 50%\n", "line 3: expected a value, found `50%`"),
        ("2 2 1\n1 1 2-100\n", "line 3: expected a value, found `2-100`"),
        ("2 2\n", "line 2: expected the number of entries"),
        ("3000000000 1 0\n", "line 2: 3000000000 x 1 is past the limit"),
        ("% nothing\n", "ends before its sizes"),
    ];
    for (body, expected) in cases {
        let found = fault(format!("{GENERAL}{body}"));
        assert!(found.contains(expected), "{found}");
    }
    let with = |symmetry, body| fault(format!("{}{body}", GENERAL.replace("general", symmetry)));
    assert!(
        with("symmetric", "3 3 3\n2 1 1\n%\n3 3 1\n1 2 1\n")
            .contains("line 6: (1, 2) mirrors (2, 1) on line 3")
    );
    assert!(with("symmetric", "3 2 0").contains("must be square"));
    assert!(with("skew-symmetric", "2 2 1\n1 1 4").contains("line 3: a skew-symmetric"));
    assert!(with("general symmetric", "").contains("the end of the banner, found `symmetric`"));
    for (format, body) in [("coordinate", "1 1 1\n1 1 2 5"), ("array", "1 1\n2 5")] {
        let found = fault(format!("%%MatrixMarket matrix {format} complex hermitian\n{body}"));
        assert!(found.contains("line 3: a Hermitian"), "{found}");
    }
    assert!(fault(format!("{:\0<257}ustar", "A/")).contains("tar archive"));
    assert!(with("lower", "").contains("found `lower`"));
    assert!(
        fault("%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n")
            .contains("the file has 1")
    );
    assert!(fault("1 1 1\n").contains("expected a banner") && fault("").contains("empty"));
}

#[test]
fn indices_of_every_length() {
    for column in [7, 98, 109, 9999, 12_345, 900_001, 9_876_543, 99_999_999, 123_456_789] {
        assert_eq!(
            read(format!("{GENERAL}1 123456789 1\n001 {column} 0.5000000")),
            [(0, column - 1, 0.5.into())]
        );
    }
}

/// A long file is read in other ways from its path than from a stream.
fn read_both_ways(text: &str) -> Result<Vec<Triplet>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let named = format!("{}, ", file.path().display());
    let [by_path, by_stream] = [Matrix::read(&file), Matrix::read_from(text.as_bytes())]
        .map(|it| it.map(|matrix| triplets(&matrix)).map_err(|error| error.to_string().replace(&named, "")));
    assert!(by_path == by_stream);
    by_path
}

#[test]
fn lines_are_counted_across_a_long_file() {
    // The padding brings each part of a line's end to the end of a chunk.
    for (end, padding) in [("\n", 0), ("\r", 0)].into_iter().chain((0..9).map(|padding| ("\r\n", padding))) {
        let body = "1 1 1\n\n".repeat(200_000);
        let text = format!("{GENERAL}1 1 9{:padding$}\n{body}x\n{body}y", "").replace('\n', end);
        assert!(read_both_ways(&text).unwrap_err().starts_with("line 400003:"));
    }
}

#[test]
fn a_line_may_be_longer_than_a_chunk_but_not_endless() {
    let with = |len| read_both_ways(&format!("{GENERAL}1 1 2\n1 1 2\n%{}\n1 1 3", "x".repeat(len)));
    assert_eq!(with(3 << 20).unwrap(), [(0, 0, 5.0.into())]);
    assert!(with(18 << 20).unwrap_err().starts_with("line 4: the line is longer"));
}

#[test]
fn a_long_shuffled_file_is_mirrored_and_summed_in_its_order() {
    let (rng, mut sums) = (&mut Rng::with_seed(2), std::collections::BTreeMap::<_, Number>::new());
    let mut text = GENERAL.replace("general", "skew-symmetric") + "700 700 150000\n";
    for _ in 0..150_000 {
        let (row, value) = (rng.usize(1..700), rng.f64());
        let column = rng.usize(..row);
        text += &format!("{} {} {value}\n", row + 1, column + 1);
        *sums.entry((row, column)).or_default() += value;
        *sums.entry((column, row)).or_default() -= value;
    }
    let expected = sums.into_iter().map(|((row, column), sum)| (row, column, sum));
    assert!(read_both_ways(&text).unwrap().into_iter().eq(expected));
}

#[test]
fn writing_follows_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("a.mtx"), folder.path().join("link.mtx"));
    std::fs::write(&target, "").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    build([2, 3], &[], DType::F64).write(&link).unwrap();
    assert!(link.is_symlink() && Matrix::read(target).unwrap().shape() == [2, 3]);
}

#[test]
fn written_files_read_back_exactly() {
    let (rng, folder) = (&mut Rng::with_seed(1), tempfile::tempdir().unwrap());
    for (dtype, name) in DTYPES.into_iter().zip(["a.mtx", "b.mtx.gz", "c.mtx.gz", "d.mtx"]) {
        let mut entries = Structure::scattered(rng, [900, 700], 20_000).fill(rng, dtype, Values::Random);
        (entries[0].2.re, entries[1].2.re, entries[2].2.re) = (f64::INFINITY, 5e-324, 0.0);
        let (matrix, path) = (build([900, 700], &entries, dtype), folder.path().join(name));
        matrix.write(&path).unwrap();
        let again = Matrix::read(&path).unwrap();
        assert_eq!(again.dtype(), if dtype.is_complex() { DType::C128 } else { DType::F64 });
        assert!(again.shape() == matrix.shape() && triplets(&again) == triplets(&matrix));
    }
    let gzipped = std::fs::read(folder.path().join("b.mtx.gz")).unwrap();
    assert!(fault(&gzipped[..gzipped.len() / 2]).starts_with("cannot read"));
    assert!(message(Matrix::read(folder.path().join("none.mtx"))).contains("none.mtx"));
}
