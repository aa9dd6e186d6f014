//! From an `.ini` file to files on disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kernsmith_ascend::{Layout, Mode, Project, ProjectSources, ReplayOptions, Result, TilingOptions};

use crate::replay::HEADER;
use crate::{Folder, assert_fails};

pub const INI: &str = "[Add]
input0.name=x
input0.dtype=float16,float
input1.name = y
Output0.Name=z
opFile.value=add
opInterface.value=add_kernel  ; the kernel
# Another operator.
[Sub]
opFile.value=sub
opInterface.value=sub_kernel
dynamicShapeSupport.flag=true
[Left-Out]
";

pub fn folder() -> Folder {
    let folder = Folder::new();
    for place in ["op_host", "op_tiling"] {
        folder.write(&format!("{place}/add_tiling.h"), HEADER);
        folder.write(&format!("{place}/sub_tiling.h"), HEADER.replace("Add", "Sub").replace("last", place));
    }
    for source in ["op_kernel/add.cpp", "op_kernel/sub.cpp", "tbe/impl/add.cpp", "tbe/impl/dynamic/sub.cpp"] {
        folder.write(source, "");
    }
    folder
}

pub fn generate(folder: &Folder, ini: &str, impl_dir: &str) -> Result<ProjectSources> {
    let project = Project::read(folder.write("ops.ini", ini), folder.path(impl_dir))?;
    project.generate(&["Add", "Typo"], &["Sub", "Add", "2x"], &ReplayOptions::new("ascend310p"))
}

#[test]
fn operators_get_their_mode_arguments_and_private_files() {
    let folder = folder();
    let sources = generate(&folder, INI, "op_kernel/").unwrap();
    let modes: Vec<_> = sources.operators.iter().map(|it| (it.op_type.as_str(), it.mode)).collect();
    assert_eq!(modes, [("Add", Mode::Batch), ("Sub", Mode::Iterate)]);
    assert_eq!(sources.skipped, ["Left-Out"]);
    assert_eq!(sources.unknown, ["2x", "Typo"]);
    for _ in 0..2 {
        for path in sources.write(folder.path("new/out")).unwrap() {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
        }
        assert_eq!(folder.path("new/out").read_dir().unwrap().count(), 8);
    }
    assert!(folder.read("new/out/add_replay.cpp").contains("uint8_t* arg3, const char* tiling"));
    assert!(folder.read("new/out/sub_replay.cpp").contains("sub_kernel(uint8_t* arg0, const char* tiling"));
}

#[test]
fn sources_and_headers_are_found_from_the_kernel_folder() {
    let folder = folder();
    for (impl_dir, add, sub, headers) in [
        ("op_kernel", "op_kernel/add.cpp", "op_kernel/sub.cpp", "op_host"),
        ("tbe/impl", "tbe/impl/add.cpp", "tbe/impl/dynamic/sub.cpp", "op_tiling"),
    ] {
        generate(&folder, INI, impl_dir).unwrap().write(folder.path("out")).unwrap();
        for (file, source) in [("out/add_impl.cpp", add), ("out/sub_impl.cpp", sub)] {
            assert!(
                folder.read(file).ends_with(&format!("#include \"{}\"\n", folder.path(source).display()))
            );
        }
        let data = folder.read("out/sub_tiling_data.h");
        assert!(data.contains(headers) && data.contains("#include \"kernel_tiling/kernel_tiling.h\""));
    }
}

#[test]
fn the_default_layout_warns_only_where_aligned_differs() {
    let folder = folder();
    folder.write(
        "op_host/sub_tiling.h",
        HEADER.replace("Add", "Sub").replace("bool", "long").replace("int16_t", "long"),
    );
    let sources = generate(&folder, INI, "op_kernel").unwrap();
    let [warning] = &sources.operators[0].warnings[..] else { panic!("{:?}", sources.operators[0].warnings) };
    assert!(warning.contains("aligned layout would put `length` at byte 8, not 1"), "{warning}");
    assert!(!warning.contains("--"), "{warning}");
    assert!(sources.operators[1].warnings.is_empty());
    let chosen = ReplayOptions::new("c").tiling(TilingOptions::new().layout(Layout::Packed));
    let project = Project::read(folder.path("ops.ini"), folder.path("op_kernel")).unwrap();
    assert!(project.generate(&["Add"], &[], &chosen).unwrap().operators[0].warnings.is_empty());
}

#[test]
fn the_operators_own_struct_is_loaded() {
    let folder = folder();
    folder.write(
        "op_host/add_tiling.h",
        [&HEADER.replace("Add", "A"), HEADER, &HEADER.replace("Add", "B")].concat(),
    );
    assert!(generate(&folder, INI, "op_kernel").unwrap().operators[0].files[2].1.contains("AddTiling var;"));
    folder.write("op_host/add_tiling.h", HEADER.replace("Add", "A") + &HEADER.replace("Add", "B"));
    assert_fails(generate(&folder, INI, "op_kernel"), &["any of `ATiling`, `BTiling`"]);
}

#[test]
fn faults_are_named_with_their_line() {
    let folder = folder();
    for (from, to, fault, line) in [
        ("[Sub]", "[2x]", "operator type `2x`", 9),
        ("[Sub]", "[Add]", "also on line 1", 9),
        ("[Sub]", "[Sub", "expected `[OpType]`", 9),
        ("=sub_kernel", "=sub();", "entry name `sub();`", 11),
        ("=sub\n", "=../sub\n", "file stem `../sub`", 10),
        ("=sub\n", "=add\n", "same stem", 10),
        ("=sub\n", "=mul\n", "mul_tiling.h", 10),
        ("opFile.value=sub", "", "has no `opFile.value`", 9),
        ("input1", "input2", "`input1.name` is missing", 4),
        ("input1", "input0", "another value on line 2", 4),
    ] {
        assert_fails(
            generate(&folder, &INI.replace(from, to), "op_kernel"),
            &[fault, &format!("ops.ini:{line}\n")],
        );
    }
    assert_fails(generate(&folder, INI, "a\"b/op_kernel"), &["cannot be quoted", "ops.ini:6\n"]);
    folder.write("op_host/sub_tiling.h", HEADER.replace("bool", "boolean"));
    assert_fails(generate(&folder, INI, "op_kernel"), &["unknown type `boolean`", "sub_tiling.h:3\n"]);
}

#[test]
fn nothing_is_written_unless_everything_can_be() {
    let folder = folder();
    let sources = generate(&folder, INI, "op_kernel").unwrap();
    folder.write("out/add_impl.cpp", "older");
    folder.write("out/sub_replay.cpp/in_the_way", "");
    assert_fails(sources.write(folder.path("out")), &["cannot write", "sub_replay.cpp"]);
    // A name that is too long fails only at its rename, after the others have been moved.
    let mut add = sources.operators[0].clone();
    add.files[3].0 = "x".repeat(300);
    assert_fails(add.write(folder.path("out")), &["cannot write"]);
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 2);
    assert_eq!(folder.read("out/add_impl.cpp"), "older");
}
