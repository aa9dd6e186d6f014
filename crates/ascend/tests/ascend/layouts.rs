//! The two layouts, values to bytes and back, and the kernel's header.

use kernsmith_ascend::{Layout, Tiling, TilingOptions};
use serde_json::{Value, json};

use crate::{Folder, assert_fails};

const HEADER: &str = "
BEGIN_TILING_DATA_DEF(Empty) END_TILING_DATA_DEF
BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(int16_t, padding2) END_TILING_DATA_DEF
BEGIN_TILING_DATA_DEF(Outer)
TILING_DATA_FIELD_DEF(bool, flag)
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner)
TILING_DATA_FIELD_DEF(int8_t, small)
TILING_DATA_FIELD_DEF_ARR(float, 3, scales)
TILING_DATA_FIELD_DEF(uint64_t, large)
TILING_DATA_FIELD_DEF_STRUCT(Empty, empty)
TILING_DATA_FIELD_DEF_STRUCT(UnPadTiling, unpad)
TILING_DATA_FIELD_DEF(uint8_t, last)
END_TILING_DATA_DEF";

fn tiling(layout: Layout) -> Tiling {
    TilingOptions::new().layout(layout).parse("t.h", HEADER).unwrap()
}

fn values() -> Value {
    json!({"flag": true, "inner": {"padding2": -2}, "small": -128, "scales": [0.1, "-inf", "NaN"],
           "large": u64::MAX - 1, "empty": {}, "unpad": (1..=32).collect::<Vec<_>>(), "last": 255})
}

fn offsets_and_size(tiling: &Tiling) -> Vec<usize> {
    let outer = tiling.default_struct().unwrap();
    outer.fields().iter().map(|field| field.offset()).chain([outer.size()]).collect()
}

#[test]
fn fields_lie_where_the_rules_put_them() {
    assert_eq!(offsets_and_size(&tiling(Layout::Aligned)), [0, 8, 16, 20, 32, 40, 40, 72, 80]);
    assert_eq!(offsets_and_size(&tiling(Layout::Packed)), [0, 1, 3, 4, 16, 24, 24, 56, 57]);
    let resized = TilingOptions::new().struct_size("UnPadTiling", 12).parse("t.h", HEADER).unwrap();
    assert_eq!(offsets_and_size(&resized)[6..], [40, 56, 64]);
    for (name, size) in [
        ("TCubeTiling", 200),
        ("TopkTiling", 112),
        ("SoftMaxTiling", 64),
        ("LayerNormSeparateTiling", 104),
        ("ConfusionTransposeTiling", 72),
        ("Mc2ServerCfg", 16),
    ] {
        let tiling = TilingOptions::new().parse("t.h", &HEADER.replace("UnPadTiling", name)).unwrap();
        assert_eq!(offsets_and_size(&tiling)[7], 40 + size);
    }
}

#[test]
fn padding_and_missing_values_are_zero() {
    let mut expected = [0; 80];
    expected[8..10].copy_from_slice(&(-2i16).to_ne_bytes());
    expected[20..24].copy_from_slice(&1.5f32.to_ne_bytes());
    expected[72] = 7;
    let values = json!({"inner": {"padding2": -2}, "scales": [1.5], "last": 7.0});
    assert_eq!(tiling(Layout::Aligned).get("Outer").unwrap().encode(values).unwrap(), expected);
}

#[test]
fn values_come_back_from_their_bytes() {
    for tiling in [tiling(Layout::Aligned), tiling(Layout::Packed)] {
        let outer = tiling.get("Outer").unwrap();
        let bytes = outer.encode(values()).unwrap();
        let decoded = outer.decode(&bytes).unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&serde_json::to_string(&decoded).unwrap()).unwrap(),
            values()
        );
        assert_eq!(outer.encode(decoded).unwrap(), bytes);
    }
}

#[test]
fn values_that_do_not_fit_are_refused() {
    let tiling = tiling(Layout::Aligned);
    let outer = tiling.get("Outer").unwrap();
    for (values, fault) in [
        (json!({"small": 128}), "`Outer.small` takes an integer from -128 to 127"),
        (json!({"large": -1}), "`Outer.large`"),
        (json!({"large": 1e17}), "`Outer.large`"),
        (json!({"last": 1.5}), "`Outer.last`"),
        (json!({"flag": 2}), "true or false"),
        (json!({"scales": [0, 1e39]}), "`Outer.scales[1]`"),
        (json!({"scales": [0, 0, 0, 0]}), "up to 3 float"),
        (json!({"inner": {"typo": 1}}), "`Outer.inner` has no field `typo`"),
        (json!([1]), "a map of fields"),
    ] {
        assert_fails(outer.encode(values), &[fault]);
    }
    assert_fails(outer.decode(&[0; 57]), &["80 bytes", "57"]);
    assert_fails(outer.decode(&[9; 80]), &["`Outer.flag` is a bool, but holds 9"]);
}

#[test]
fn both_loaders_give_a_kernel_every_value() {
    const PROGRAM: &str = r#"
        #include "data.h"
        #include <stdio.h>
        int main() {
            Outer fresh;
            uint8_t bytes[sizeof(Outer)] = {};
            for (size_t i = 0; i < sizeof fresh; ++i) if (((uint8_t*)&fresh)[i]) return 1;
            if (fread(bytes, sizeof bytes, 1, fopen("tiling.bin", "rb")) != 1) return 1;
            GET_TILING_DATA(t, bytes);
            printf("%d %d %d %g %g %llu %x %d", t.flag, t.inner.padding2, t.small, t.scales[0], t.scales[1],
                   (unsigned long long)t.large, t.unpad.words[7], t.last);
        }"#;
    let word = u32::from_ne_bytes([29, 30, 31, 32]);
    for tiling in [tiling(Layout::Aligned), tiling(Layout::Packed)] {
        let (folder, header) = (Folder::new(), tiling.kernel_header(None).unwrap());
        assert!(
            header.contains("inline [aicore] void InitOuter(const __gm__ uint8_t* bytes, Outer* tiling)")
        );
        folder.write("data.h", header.replace("[aicore]", ""));
        folder.write("main.cpp", PROGRAM);
        folder.write("tiling.bin", tiling.get("Outer").unwrap().encode(values()).unwrap());
        for side in ["-DHOST", "-D__NPU_TILING__"] {
            folder.compile(&[side, "-D__gm__=", "main.cpp"]);
            assert_eq!(folder.run("").0, format!("1 -2 -128 0.1 -inf {} {word:x} 255", u64::MAX - 1));
        }
    }
}

#[test]
fn a_toolkit_with_other_sizes_fails_the_static_assertions() {
    let tiling = TilingOptions::new().struct_size("UnPadTiling", 40).parse("t.h", HEADER).unwrap();
    let folder = Folder::new();
    folder.write("data.cpp", tiling.kernel_header(None).unwrap());
    let log = String::from_utf8(folder.try_compile(&["-fsyntax-only", "data.cpp"]).stderr).unwrap();
    assert!(log.contains("pass --struct-size") && log.contains("offset of Outer::last"), "{log}");
}

#[test]
fn a_field_may_have_the_name_of_its_type() {
    let tiling = TilingOptions::new().parse("t.h", &HEADER.replace("inner", "Inner")).unwrap();
    let folder = Folder::new();
    folder.write("data.cpp", tiling.kernel_header(None).unwrap());
    folder.compile(&["-fsyntax-only", "data.cpp"]);
}
