//! Headers as people write them, and as they get them wrong.

use kernsmith_ascend::{Result, Role, Tiling, TilingOptions};

use crate::{Folder, assert_fails};

const UNTIDY: &str = r#"
#ifndef ADD_TILING_H
#define ADD_TILING_H
#include "register/tilingdata_base.h"
#define PAIR(stem) TILING_DATA_FIELD_DEF(uint16_t, stem##X); \
                   TILING_DATA_FIELD_DEF(uint16_t, stem##Y)
#define FIELD(...) TILING_DATA_FIELD_DEF(__VA_ARGS__)
namespace optiling {
const char* const NOTE = "END_TILING_DATA_DEF /* \" ";
/* BEGIN_TILING_DATA_DEF(Old)
   END_TILING_DATA_DEF */
BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(unsigned char, a) END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(InnerOp, Inner)
using Index = std::int64_t;
BEGIN_TILING_DATA_DEF(Main)  // 总长度 (单位: 字节
  TILING_DATA_FIELD_DEF(
      Index /* ) */,
      length);;
#if 0
  it's TILING_DATA_FIELD_DEF(uint32_t, hidden);
#  if 1
#  else
  TILING_DATA_FIELD_DEF(uint32_t, hidden);
#  endif
#elif defined(ADD_TILING_H) && !defined MISSING && MISSING + 1
  PAIR(tile);
#else
  TILING_DATA_FIELD_DEF(uint32_t, hidden);
#endif
  FIELD(float, scale) TILING_DATA_FIELD_DEF_STRUCT(optiling::Inner, inner)
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(Small) END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Add, Main) REGISTER_TILING_DATA_CLASS(Add_12, Small);
}
#endif
"#;

/// Declarations for [`COUNTS`], which a C++ compiler also accepts.
const CONSTANTS: &str = "
#define SUM 2 + 3
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
constexpr int N = 3;
namespace other { const int N = 50; namespace deep { constexpr int D = N + 1; } }
namespace opened { constexpr int U = 6; }
using namespace opened;
inline int function(const int x) { const int N = 99; return N + x; }
struct Limits { int get() const { return 1; } static constexpr int N = 9; };
enum Axis { X, Y = 4, Z, AXES };
enum class Kind : uint8_t { A, B, COUNT };
static const uint32_t A = 0x10, B{A / 4};
int64_t const WIDE = 1LL << 33;
constexpr auto OCTAL = 010;
constexpr uint8_t NARROW = static_cast<uint8_t>(300);
";

const COUNTS: [&str; 17] = [
    "SUM * 2",
    "LARGER(LARGER(N, 2), 1)",
    "N",
    "other::N + other::deep::D + ::N",
    "U + Limits::N",
    "AXES + Axis::Y",
    "static_cast<int>(Kind::COUNT)",
    "A + B",
    "WIDE >> 30",
    "OCTAL + 0b11 + 1'000U",
    "NARROW",
    "~0u >> 28",
    "(-1 < 1u) + 1",
    "10 + -7 / 2 + -7 % 4",
    "64 / sizeof(uint16_t) + (unsigned char)257 + size_t(2)",
    "(1 << (2 + 1)) | (6 & (3 ^ 1))",
    "N != 3 || N >= 4 ? 1 : N - 1",
];

fn parse(text: &str) -> Result<Tiling> {
    TilingOptions::new().parse("t.h", text)
}

/// A struct whose `fields` start on line 2.
fn with_fields(fields: &str) -> String {
    format!("BEGIN_TILING_DATA_DEF(T)\n{fields}\nEND_TILING_DATA_DEF\n")
}

fn array(count: &str) -> String {
    with_fields(&format!("TILING_DATA_FIELD_DEF_ARR(uint8_t, {count}, a)"))
}

#[test]
fn an_untidy_header_is_read_as_a_compiler_would() {
    let tiling = parse(UNTIDY).unwrap();
    let sizes: Vec<_> = tiling.structs().iter().map(|it| (it.name(), it.size())).collect();
    assert_eq!(sizes, [("Inner", 8), ("Main", 24), ("Small", 0)]);
    let fields = tiling.default_struct().unwrap().fields().iter().map(|it| (it.name(), it.offset()));
    let expected = [("length", 0), ("tileX", 8), ("tileY", 10), ("scale", 12), ("inner", 16)];
    assert_eq!(fields.collect::<Vec<_>>(), expected);
    let roles: Vec<_> = tiling.registrations().iter().map(|it| it.role.clone()).collect();
    let [Role::Nested, Role::Default { operator, .. }, Role::Keyed { operator: keyed, tiling_key, .. }] =
        &roles[..]
    else {
        panic!("{roles:?}")
    };
    assert_eq!((&**operator, &**keyed, *tiling_key), ("Add", "Add", 12));
    assert_eq!(tiling.get("Add_12").unwrap().name(), "Small");
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    let (folder, expected) = (Folder::new(), parse(UNTIDY).unwrap());
    let windows = format!("\u{feff}{}", UNTIDY.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gbk = [b"// \xd7\xdc\xb3\xa4\xb6\xc8", UNTIDY.as_bytes()].concat();
    for bytes in [windows.into_bytes(), utf16, gbk] {
        assert_eq!(
            TilingOptions::new().read(folder.write("t.h", bytes)).unwrap().structs(),
            expected.structs()
        );
    }
}

#[test]
fn counts_agree_with_the_compiler() {
    let mut program = format!("#include <stdint.h>\n#include <stddef.h>\n{CONSTANTS}");
    for count in COUNTS {
        let tiling = parse(&format!("{CONSTANTS}{}", array(count))).unwrap();
        program += &format!("static_assert(({count}) == {});\n", tiling.structs()[0].fields()[0].size());
    }
    let folder = Folder::new();
    folder.write("counts.cpp", program);
    folder.compile(&["-w", "-fsyntax-only", "counts.cpp"]);
}

#[test]
fn includes_and_defines_supply_constants() {
    let folder = Folder::new();
    folder.write("host/near.h", "#pragma once\n#include \"t.h\"\nconstexpr int NEAR = 1;");
    folder.write("include/lib/far.h", "#define FAR 20\n#define END_TILING_DATA_DEF };");
    let text =
        format!("#pragma once\n#include \"near.h\"\n#include <lib/far.h>\n{}", array("NEAR + FAR + GIVEN"));
    let (header, options) = (folder.write("host/t.h", text), TilingOptions::new().define("GIVEN", 300));
    assert_fails(options.read(&header), &["unknown constant `FAR`", "t.h:5"]);
    let tiling = options.include_dir(folder.path("include")).read(&header).unwrap();
    assert_eq!(tiling.structs()[0].fields()[0].count(), Some(321));
    assert_fails(
        TilingOptions::new().read(folder.write("loop.h", "#include \"loop.h\"")),
        &["nested more than"],
    );
}

#[test]
fn faults_are_named_with_their_line() {
    let cases = [
        (with_fields("TILING_DATA_FIELD_DEF(half, a)"), "unknown type `half`"),
        (with_fields("TILING_DATA_FIELD_DEF_STRUCT(T, a)"), "`T`: define it above, or give its size"),
        (with_fields("TILING_DATA_FIELD_DEF(int, 2a)"), "not a C identifier"),
        (with_fields("TILING_DATA_FIELD_DEF(int, a b)"), "not a C identifier"),
        (with_fields("TILING_DATA_FIELD_DEF(int, class)"), "keyword"),
        (with_fields("TILING_DATA_FIELD_DEF(int, a) TILING_DATA_FIELD_DEF(int, a)"), "two fields called `a`"),
        (with_fields("TILING_DATA_FIELD_DEF(int, 4, a)"), "takes 2 argument(s)"),
        (with_fields("TILING_DATA_FIELD_DEF(int, a"), "between `(` and `)`"),
        (with_fields("COMMON_FIELDS;"), "found `COMMON_FIELDS`"),
        (with_fields("/* open"), "no `*/`"),
        (with_fields("#if 0"), "no `#endif`"),
        (with_fields("#else"), "no `#if`"),
        (with_fields("#error too old"), "too old"),
        (array("1 - 2"), "cannot have -1 elements"),
        (array("1 / 0"), "divides by zero"),
        (array("1.5"), "not an integer constant"),
        (array("65536 * 65536"), "overflows"),
        (array("1ULL << 63"), "larger than 16 MiB"),
        (array(&format!("{}1{}", "(".repeat(500), ")".repeat(500))), "nested more than"),
        (format!("constexpr float F = 2;{}", array("F")), "`F` is not an integer"),
        (format!("const int F = f(2);{}", array("F")), "`F` has no value (t.h:1)"),
        ("\nBEGIN_TILING_DATA_DEF(T)".into(), "has no `END_TILING_DATA_DEF`"),
        ("\nTILING_DATA_FIELD_DEF(int, a)".into(), "has no `BEGIN_TILING_DATA_DEF`"),
        ("BEGIN_TILING_DATA_DEF(T) END_TILING_DATA_DEF\n".repeat(2), "defined twice"),
        ("BEGIN_TILING_DATA_DEF(T) END_TILING_DATA_DEF\nREGISTER_TILING_DATA_CLASS(A, U)".into(), "type `U`"),
    ];
    for (text, fault) in cases {
        assert_fails(parse(&text), &[fault, "t.h:2\n"]);
    }
    assert_fails(parse("int x;"), &["t.h", "no `BEGIN_TILING_DATA_DEF`"]);
}

#[test]
fn a_header_with_a_piece_cut_out_is_read_or_has_an_error_with_its_file() {
    let text: Vec<_> =
        format!("{CONSTANTS}{UNTIDY}{}", array(&format!("({})", COUNTS.join(") + (")))).chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let start = random.usize(..text.len());
        let length = if random.bool() { random.usize(1..12) } else { random.usize(..text.len()) };
        let cut: String = text[..start].iter().chain(text.iter().skip(start + length)).collect();
        if let Err(error) = parse(&cut) {
            assert!(error.to_string().contains("t.h"), "{error}");
        }
    }
}
