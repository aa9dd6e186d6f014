//! Offsets and sizes measured on public operators, from the folder that `KERNSMITH_CORPUS` names.

use kernsmith_ascend::{Layout, TilingOptions};

use crate::Folder;

#[test]
fn every_measured_offset_and_size_is_reproduced() {
    let Some(path) = testkit::corpus("tiling/layouts.tsv") else { return };
    let table = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    for operator in rows.chunk_by(|left, right| left[0] == right[0]) {
        let header: String = operator.chunk_by(|left, right| left[1] == right[1]).map(definition).collect();
        let folder = Folder::new();
        for (layout, column) in [(Layout::Aligned, 5), (Layout::Packed, 6)] {
            let tiling = TilingOptions::new().layout(layout).parse(operator[0][0], &header).unwrap();
            for row in operator.iter().filter(|row| !row[column].is_empty()) {
                let found = tiling.get(row[1]).unwrap();
                let value = match row[2] {
                    "(size)" => found.size(),
                    name => found.fields().iter().find(|field| field.name() == name).unwrap().offset(),
                };
                assert_eq!(value.to_string(), row[column], "{layout}: {row:?}");
            }
            folder.write("kernel.cpp", tiling.kernel_header(None).unwrap());
            folder.compile(&["-fsyntax-only", "kernel.cpp"]);
        }
    }
}

fn definition(rows: &[Vec<&str>]) -> String {
    let fields = rows.iter().map(|row| match (row[2], row[3], row[4]) {
        ("(size)", ..) => String::new(),
        (name, kind, "") if kind.starts_with(char::is_uppercase) => {
            format!("TILING_DATA_FIELD_DEF_STRUCT({kind}, {name});\n")
        }
        (name, kind, "") => format!("TILING_DATA_FIELD_DEF({kind}, {name});\n"),
        (name, kind, count) => format!("TILING_DATA_FIELD_DEF_ARR({kind}, {count}, {name});\n"),
    });
    format!("BEGIN_TILING_DATA_DEF({})\n{}END_TILING_DATA_DEF;\n", rows[0][1], fields.collect::<String>())
}
