//! Damaged headers and operator files give errors or sound layouts, and small files cannot ask for endless work.

use kernsmith_ascend::{Layout, TilingOptions};
use testkit::fuzz;

use crate::{Folder, assert_fails, plain, project};

const STRUCT: &str = "\nBEGIN_TILING_DATA_DEF(T) TILING_DATA_FIELD_DEF(int, a); END_TILING_DATA_DEF;\n";

const MACROS: &str = r#"#pragma once
#include "register/tilingdata_base.h"
#define JOIN(a, b) a ## b
#define FIELDS(type, ...) TILING_DATA_FIELD_DEF(type, __VA_ARGS__)
#if defined(JOIN) && (1 << 3) % 5 > 2 ? 1 : 0x10u
#define COUNT 2 * \
    3
#elif !defined COUNT
#error "no count"
#else
#undef COUNT
#endif
BEGIN_TILING_DATA_DEF(Inner) /* why */ FIELDS(uint8_t, JOIN(fl, ag)); END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(Outer)
  TILING_DATA_FIELD_DEF_ARR(uint16_t, COUNT, sizes); // why
  TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
  TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(InnerOp, Inner) REGISTER_TILING_DATA_CLASS(Add_2, Outer)
"#;

const CONSTANTS: &str = r#"namespace a { constexpr int N = 3, M{N - 1}; typedef unsigned long Size; }
using namespace a; using a::N; using Real = float;
enum class Kind : uint8_t { X, Y = 'a' - 1, Z = 1'0 }; enum Axis { U = -1, V };
struct Limits { static const auto MOST = ~0u >> 30; }; extern "C" { const char* s = R"x(text)x"; }
inline namespace b {
BEGIN_TILING_DATA_DEF(T)
  TILING_DATA_FIELD_DEF_ARR(Size, static_cast<int>(Kind::Z) / ::a::M + (Size)V + sizeof(Real) * Limits::MOST, x);
  TILING_DATA_FIELD_DEF(Real, y); TILING_DATA_FIELD_DEF(bool, z);
END_TILING_DATA_DEF }
"#;

const DERIVED: &str = "#pragma pack(push, 4)
struct A { int64_t a = 0; char b; }; struct B : A { char c[2][3]; A d[2]; };
#pragma pack(pop)
template <int N> struct C { int e[N]; }; union D { int f : 3; void (*g)(); };
REGISTER_TILING_DEFAULT(B);
";

#[test]
fn mutated_headers() {
    fuzz(&[MACROS, CONSTANTS, plain::AS_WRITTEN, DERIVED], 1500, |text| {
        let layout = if text.len() % 2 == 0 { Layout::Aligned } else { Layout::Packed };
        let text = String::from_utf8_lossy(text);
        let parse = |layout| TilingOptions::new().layout(layout).parse("mutant.h", &text);
        let Ok(tiling) = parse(layout).or_else(|_| parse(Layout::Plain)) else {
            return false;
        };
        for layout in tiling.structs().iter().filter(|layout| layout.size() < 4096) {
            let end = layout.fields().iter().fold(0, |end, field| {
                assert!(field.offset() >= end);
                field.offset() + field.size()
            });
            assert!(end <= layout.size());
            let zeros = vec![0; layout.size()];
            assert_eq!(layout.encode(layout.decode(&zeros).unwrap()).unwrap(), zeros);
        }
        let first = tiling.structs()[0].name();
        assert!(tiling.kernel_header(Some(first)).unwrap().contains(&first.replace("::", "_")));
        true
    });
}

#[test]
fn mutated_operator_files() {
    let folder = project::folder();
    fuzz(&[project::INI], 100, |text| {
        project::generate(&folder, &String::from_utf8_lossy(text), "op_kernel").is_ok()
    });
}

#[test]
fn headers_that_multiply_their_work_are_refused() {
    let parse = |text: String| TilingOptions::new().parse("big.h", &(text + STRUCT));
    assert_fails(parse("{".repeat(300)), &["big.h:1", "brackets are nested more than 256 deep"]);
    assert_fails(parse("#define F(x) x\n".to_owned() + &"F(".repeat(300)), &["big.h:2", "nested"]);
    let doubling: String = (0..40).map(|n| format!("#define D{n}(a) D{}(a##a)\n", n + 1)).collect();
    assert_fails(parse(doubling + "D0(x)"), &["`##` makes a token of more than"]);

    let plain = |text: String| TilingOptions::new().parse("big.h", &text);
    assert_fails(plain("struct A { ".repeat(250) + &"} a;".repeat(250)), &["nested more than"]);
    let sizes = "sizeof(char[".repeat(120) + "1" + &"])".repeat(120);
    assert_fails(plain(format!("struct A {{ char a[{sizes}]; }};")), &["nested more than"]);

    let folder = Folder::new();
    for n in 0..40 {
        folder.write(&format!("{n}.h"), format!("#include \"{}.h\"\n", n + 1).repeat(2));
    }
    assert_fails(TilingOptions::new().read(folder.path("0.h")), &["more than 4096 includes"]);
}
