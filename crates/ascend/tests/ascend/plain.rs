//! Plain C++ structs: laid out as the host's compiler does it, or refused by name.

use fastrand::Rng;
use kernsmith_ascend::{Layout, Result, Tiling, TilingOptions};
use serde_json::json;

use crate::{Folder, assert_fails};

pub const AS_WRITTEN: &str = r#"
#include <array>
#include <cstdint>
#include "kernel_tiling/kernel_tiling.h"
#define PACKED __attribute__((packed))
constexpr int N = 2;
namespace ops { namespace v1 {
enum class Mode : uint8_t { A, B, COUNT };
enum Axis { X, Y };
enum Wide { FAR = 1LL << 40 };
typedef uint16_t Pair[2], Short;
using Shape = std::array<int64_t, N + 1>;
typedef struct { char c; double d; } Point;
struct Limits { static constexpr int N = 5; using Index = int16_t; };
class Params : public Limits {
  public:
    Params() : first{1}, second(2) {}
    explicit Params(int x);
    ~Params() = default;
    uint32_t get() const { return first; }
    void set(uint32_t value) { if (value) { first = value; } };
    bool operator<(const Params& other) const { return first < other.first; }
    template <class T> T as() const { struct Local { T t; }; return T(first); }
    static int count;
    Index inherited[N];
  private:
    uint32_t first, second = sizeof(int), third{};
    const bool on = 1 < 2;
};
_Pragma("pack(push, 2)") struct Tight { char c; int64_t i; }; _Pragma("pack(pop)")
struct Loose { char c; int64_t i; } PACKED;
struct alignas(32) AddTilingData final {
    struct Core { Mode mode = Mode::A; Axis axis; } cores[static_cast<int>(Mode::COUNT)], last;
    enum { SLOTS = 3 };
    Pair pairs[SLOTS];
    Shape shape{};
    alignas(16) unsigned char spare[64 - sizeof(Point)];
    Point point; Wide wide; Short s; TCubeTiling cube; ::ops::v1::Params params; Tight tight; Loose loose;
    static_assert(N == 2, "two");
};
} namespace v2 { struct Tight { char c; }; } }
"#;

const SCALARS: [&str; 10] = [
    "bool",
    "char",
    "uint8_t",
    "short",
    "uint16_t",
    "int",
    "float",
    "double",
    "unsigned long long",
    "std::size_t",
];

fn parse(text: &str) -> Result<Tiling> {
    TilingOptions::new().parse("t.h", text)
}

/// Has the compiler check every size, offset and field's size, in `header` and in the kernel's header.
fn check(header: &str, tiling: &Tiling) {
    let mut program = format!("#include <cstddef>\n#include <cstdint>\n{header}\n");
    for layout in tiling.structs() {
        let name = if layout.name() == "Core" { "AddTilingData::Core" } else { layout.name() };
        program += &format!("static_assert(sizeof({name}) == {});\n", layout.size());
        for field in layout.fields() {
            let (field, offset, size) = (field.name(), field.offset(), field.size());
            program += &format!(
                "static_assert(offsetof({name}, {field}) == {offset} && sizeof({name}::{field}) == {size});\n"
            );
        }
    }
    let folder = Folder::new();
    folder.write(
        "check.cpp",
        format!("{program}namespace kernel {{\n{}}}", tiling.kernel_header(None).unwrap()),
    );
    folder.compile(&["-w", "-fno-access-control", "-fsyntax-only", "-include", "string.h", "check.cpp"]);
}

fn random_struct(random: &mut Rng, index: usize, usable: &[String]) -> String {
    let mut sometimes =
        |odds: usize, text: String| if random.usize(..odds) == 0 { text } else { String::new() };
    let power = |salt: usize| 1 << ((index / 3 + salt) % 5);
    let other = |salt: usize| usable.get(usable.len().saturating_sub(1 + (index * 7 + salt) % 20));
    let pack = sometimes(4, format!("#pragma pack(push, {})\n", power(0)));
    let mut text =
        format!("{pack}struct {}", sometimes(6, format!("__attribute__((aligned({}))) ", power(1))));
    text += &format!("S{index}");
    if let Some(base) = other(0) {
        text += &sometimes(3, format!(" : {base}"));
        if let Some(second) = other(9).filter(|second| *second != base && text.contains(':')) {
            text += &sometimes(3, format!(", public {second}"));
        }
    }
    text += " {\n";
    for field in 0..index % 6 {
        let scalar =
            (1..SCALARS.len()).filter(|_| sometimes(2, "x".into()).is_empty()).sum::<usize>() % SCALARS.len();
        let nested = other(field).map(|name| sometimes(5, name.clone())).unwrap_or_default();
        text += &sometimes(12, "protected: ".into());
        text += &sometimes(10, "alignas(32) ".into());
        text += &format!("{} f{index}_{field}", if nested.is_empty() { SCALARS[scalar] } else { &nested });
        text += &sometimes(4, format!("[{}]", 1 + field % 3));
        text += &sometimes(10, "[2]".into());
        text += &sometimes(10, "{}".into());
        text += &sometimes(5, format!(", g{index}_{field}"));
        text += ";\n";
    }
    text += &sometimes(8, format!("public: S{index}() {{}}\n"));
    text += &sometimes(8, "int get() const { return 0; }\n".into());
    text += &format!("}}{};\n", sometimes(10, " __attribute__((packed))".into()));
    text + if pack.is_empty() { "" } else { "#pragma pack(pop)\n" }
}

#[test]
fn random_structs_agree_with_the_compiler() {
    let (mut random, mut header, mut count) = (Rng::with_seed(1), String::new(), 0);
    for group in 0..25 {
        let (mut text, mut usable) = (String::new(), Vec::new());
        for index in group * 24..(group + 1) * 24 {
            let (name, longer) =
                (format!("S{index}"), text.clone() + &random_struct(&mut random, index, &usable));
            if parse(&longer).is_ok_and(|it| it.get(&name).is_ok()) {
                text = longer;
                usable.push(name);
            }
        }
        header += &text;
        count += usable.len();
    }
    let tiling = parse(&header).unwrap();
    assert!(count > 500 && tiling.structs().len() == count, "{count}");
    check(&header, &tiling);
}

#[test]
fn structs_as_people_write_them_agree_with_the_compiler() {
    let tiling = parse(AS_WRITTEN).unwrap();
    assert_eq!(tiling.refused().map(|it| it.to_string()).collect::<Vec<_>>(), [""; 0]);
    let fields = |name| tiling.get(name).unwrap().fields().iter().map(|it| it.name()).collect::<Vec<_>>();
    assert_eq!(fields("ops::v1::Params"), ["inherited", "first", "second", "third", "on"]);
    assert_eq!(tiling.default_struct().unwrap().fields().len(), 12);
    assert_fails(tiling.get("Tight"), &["`ops::v1::Tight`", "`ops::v2::Tight`"]);
    check(&format!("{AS_WRITTEN}using namespace ops::v1;"), &tiling);
}

#[test]
fn the_compiler_reads_the_values_that_were_encoded() {
    let header = "struct P { int8_t x; double y; }; struct T { bool on; P points[2]; int16_t grid[2][3]; };";
    let values = json!({"on": true, "points": [{"x": -1, "y": 0.1}, {"x": 2, "y": "-inf"}], "grid": [[1, 2, 3], [4, 5, 6]]});
    let (tiling, folder) = (parse(header).unwrap(), Folder::new());
    let layout = tiling.default_struct().unwrap();
    let bytes = layout.encode(&values).unwrap();
    assert_eq!(json!(layout.decode(&bytes).unwrap()), values);
    assert_fails(layout.encode(json!({"grid": [[], [1, 2, 3, 4]]})), &["`T.grid[1]`", "up to 3 int16_t"]);
    folder.write("t.bin", bytes);
    let main = r#"int main() { T t; if (fread(&t, sizeof t, 1, fopen("t.bin", "rb")) != 1) return 1;
        printf("%d %.17g %g %d", t.points[0].x, t.points[0].y, t.points[1].y, t.grid[1][0]); }"#;
    folder.write("main.cpp", format!("#include <stdint.h>\n#include <stdio.h>\n{header}{main}"));
    folder.compile(&["main.cpp"]);
    assert_eq!(folder.run("").0, "-1 0.10000000000000001 -inf 4");
}

#[test]
fn what_cannot_be_laid_out_exactly_is_refused_by_name() {
    for (text, cause) in [
        ("struct T { int a : 3; };", "`a` is a bit-field"),
        ("struct T { int a, *p; };", "pointer"),
        ("struct T { void (*f)(int); };", "not understood"),
        ("struct T { int (a); };", "not understood"),
        ("struct T { int a, f(); };", "not understood"),
        ("struct T { long double a; };", "unknown type"),
        ("struct T { std::vector<int> a; };", "`std::vector` is a template"),
        ("struct T { int a[]; };", "no size"),
        ("struct T { int a[N]; };", "unknown constant `N`"),
        ("struct T { union { int a; float b; }; };", "anonymous union"),
        ("struct T { virtual void f(); int a; };", "virtual method"),
        ("struct B { int b; }; struct T : virtual B {};", "virtual base"),
        ("struct T { FIELDS(a); int b; };", "`FIELDS` may be a macro"),
        ("struct T { FIELDS void f() {} };", "`FIELDS` may be a macro"),
        ("struct T { int a ALIGNED(8); };", "`ALIGNED` may be a macro"),
        ("struct T { int a; } PACKED;", "`PACKED` may be a macro"),
        ("struct PACKED T { int a; };", "`PACKED` may be a macro"),
        ("BEGIN_PACK struct T { int a; };", "`BEGIN_PACK` may be a macro"),
        ("struct T { [[no_unique_address]] int a; };", "attribute"),
        ("typedef int I __attribute__((aligned(8))); struct T { I a; };", "not understood"),
        ("enum __attribute__((packed)) E { A }; struct T { E e; };", "not understood"),
        ("template <int N> struct T { int a[N]; };", "template"),
        ("union T { int a; };", "union"),
        ("#pragma pack(SIZE)\nstruct T { int a; };", "#pragma pack"),
        ("struct T { char a;\n#pragma pack(1)\nint b; };", "#pragma pack"),
        ("struct E {}; struct T : E { E e; };", "empty base"),
        ("struct B { B() = default; int a; char b; }; struct T : B { char c; };", "padding of a base"),
        ("using I = int; namespace n { typedef Far I; struct T { I a; }; }", "unknown type `Far`"),
    ] {
        assert_fails(parse(text), &["cannot lay out `T`", cause, "t.h:"]);
    }
}

#[test]
fn a_refused_struct_spoils_only_those_that_need_it() {
    let tiling = parse("struct Info { char* name; }; struct AddTiling { int a; };").unwrap();
    assert_eq!((tiling.default_struct().unwrap().name(), tiling.layout()), ("AddTiling", Layout::Plain));
    assert_fails(tiling.get("Info"), &["cannot lay out `Info`", "pointer"]);
    assert_eq!(json!(tiling)["refused"][0]["name"], "Info");
    assert_eq!(parse("struct A { int a; }; struct B { A* a; };").unwrap().structs()[0].name(), "A");
    assert_fails(parse("struct Part { int a; }; struct All { char* name; Part part; };"), &["`All`"]);
}

#[test]
fn an_unknown_struct_names_the_missing_includes_and_needs_a_certain_place() {
    let includes = "#include <cstdint>\n#include \"lib/far.h\"\n";
    let macros = "BEGIN_TILING_DATA_DEF(T) TILING_DATA_FIELD_DEF_STRUCT(Far, a) END_TILING_DATA_DEF";
    for text in ["struct T { Far a; };", macros] {
        assert_fails(parse(&format!("{includes}{text}")), &["`Far`", "were not found: \"lib/far.h\"\n"]);
    }
    let sized = |text| TilingOptions::new().struct_size("Far", 24).parse("t.h", text);
    assert_eq!(sized("struct T { int64_t a; lib::Far b; };").unwrap().structs()[0].size(), 32);
    assert_fails(sized("struct T { int a; Far b; };"), &["the place of `b` depends on the alignment"]);
    assert_fails(sized("struct T { Far a; int b; };"), &["its size depends on the alignment"]);
}

#[test]
fn the_registration_and_the_layout_choose_among_structs() {
    let two = "namespace n { struct A { int a; }; struct B { char b; }; }";
    assert_fails(parse(two).unwrap().default_struct(), &["`A`, `B`"]);
    let registered = parse(&format!("{two} void kernel() {{ REGISTER_TILING_DEFAULT(n::B); }}")).unwrap();
    assert_eq!(registered.default_struct().unwrap().name(), "B");
    let with = |layout, text: &str| TilingOptions::new().layout(layout).parse("t.h", text);
    assert_fails(with(Layout::Packed, two), &["only plain structs"]);
    let mixed = format!("{two} BEGIN_TILING_DATA_DEF(T) END_TILING_DATA_DEF");
    assert_eq!(parse(&mixed).unwrap().structs().len(), 1);
    assert_eq!(with(Layout::Plain, &mixed).unwrap().structs().len(), 2);
}
