//! The generated files, compiled and run against the mock of the replay library in `mock/`.

use kernsmith_ascend::{CoreType, Layout, Mode, Operator, ReplayOptions, TilingOptions};
use serde_json::json;

use crate::{Folder, MOCK, assert_fails};

pub const HEADER: &str = "
BEGIN_TILING_DATA_DEF(AddTiling)
TILING_DATA_FIELD_DEF(bool, fused);
TILING_DATA_FIELD_DEF(uint64_t, length);
TILING_DATA_FIELD_DEF(int16_t, last);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Add, AddTiling)";

fn generate(mode: Mode, options: &ReplayOptions) -> Folder {
    let folder = Folder::new();
    let header = folder.write("add_tiling.h", HEADER);
    let operator = Operator::new("Add", format!("{MOCK}/kernel.cpp"), header, "add", "add_kernel", 4);
    operator.generate(mode, options).unwrap().write(folder.path("")).unwrap();
    folder
}

/// Builds `a.out` from the host files and the mock, with its entry file and tiling bytes beside it.
fn build(mode: Mode, chip: &str, options: &ReplayOptions, layout: Layout, define: &str) -> Folder {
    let folder = generate(mode, options);
    let function = format!("-DREPLAY_FUNCTION=add_kernel_replay_{chip}");
    folder.compile(&["-c", "-include", "add_tiling_data.h", "add_impl.cpp"]);
    folder.compile(&[&function, define, "add_impl.o", "add_replay.cpp", &format!("{MOCK}/main.cpp")]);
    let tiling = TilingOptions::new().layout(layout).parse("t.h", HEADER).unwrap();
    let values = json!({"fused": true, "length": 5_000_000_000u64, "last": -12345});
    folder.write("tiling.bin", tiling.get("Add").unwrap().encode(values).unwrap());
    folder.write("entry.o", "ELF");
    folder
}

fn kernel_call(block: usize, core: usize) -> String {
    format!(
        "kernel {block} of 3 ub=3 core={core} ration=2 key=7 args=1000,2000,3000,4000 length=5000000000 \
         last=-12345\n"
    )
}

#[track_caller]
fn assert_refusals(folder: &Folder) {
    for (arguments, reason) in [
        ("40 0 0 entry.o refused.o", "block_dim must be from 1 to 32, but is 40"),
        ("33 1 0 entry.o refused.o", "block_dim"),
        ("0 0 0 entry.o refused.o", "block_dim"),
        ("3 2 0 entry.o refused.o", "gentype"),
        ("3 -1 0 entry.o refused.o", "gentype"),
        ("3 0 3 entry.o refused.o", "core_type"),
        ("3 0 -1 entry.o refused.o", "core_type"),
        ("3 0 0 entry.o null", "output_kernel_file is null"),
        ("3 1 0 entry.o null", "objptr is null"),
    ] {
        let (log, message) = folder.run(arguments);
        assert!(log.ends_with("returned 0\n") && !log.contains("kernel"), "{arguments}: {log}");
        assert!(message.contains(reason), "{arguments}: {message}");
    }
    folder.write("large.o", vec![b'x'; (1 << 20) + 1]);
    for (arguments, reason) in [
        ("3 0 0 missing.o refused.o", "cannot open missing.o"),
        ("3 0 0 large.o refused.o", "1 MiB"),
        ("3 0 0 entry.o missing/out.o", "cannot create missing/out.o"),
    ] {
        let (log, message) = folder.run(arguments);
        assert!(log.ends_with("returned 0\n") && message.contains(reason), "{arguments}: {log}{message}");
    }
    assert!(!folder.path("refused.o").exists());
}

#[test]
fn iterate_mode_calls_the_kernel_for_each_block() {
    let options = ReplayOptions::new("ascend310p");
    let folder = build(Mode::Iterate, "ascend310p", &options, Layout::Packed, "-DPLAIN");
    let calls: String =
        (0..3).map(|block| format!("float disabled\ninit batch=0\n{}", kernel_call(block, 2))).collect();
    let object = "ELF|c;|cc;|ccc;|c;cc;ccc;";
    let log = format!("registered Add ascend310p\n{calls}elf_append kernels=1 name=the_kernel\n");
    assert_eq!(folder.run("3 0 2 entry.o out.o").0, format!("{log}returned {}\n", object.len()));
    assert_eq!(folder.read("out.o"), object);
    assert_eq!(
        folder.run("3 1 2 entry.o unused").0,
        format!("{log}object {object}\nreturned {}\n", object.len())
    );
    folder.write("largest.o", vec![b'x'; 1 << 20]);
    assert_eq!(folder.run("32 0 0 largest.o out.o").0.matches("\nkernel ").count(), 32);
    assert_eq!(folder.read("out.o").find('|'), Some(1 << 20));
    assert_refusals(&folder);
}

#[test]
fn batch_mode_calls_the_kernel_once() {
    let options = ReplayOptions::new("ascend910b").tiling(TilingOptions::new().layout(Layout::Aligned));
    let folder = build(Mode::Batch, "ascend910b", &options, Layout::Aligned, "-DFP_CEILING");
    let expected = format!(
        "registered Add ascend910b\nfloat enabled\ninit batch=1\n{}elf_batch_append kernels=1 name=the_kernel\n\
         returned 9\n",
        kernel_call(0, 0)
    );
    assert_eq!(folder.run("3 0 2 entry.o out.o").0, expected);
    assert_eq!(folder.read("out.o"), "ELF|c;|c;");
    assert_refusals(&folder);
}

#[test]
fn the_core_type_follows_the_chip_unless_it_is_given() {
    for (options, value) in [
        (ReplayOptions::new("ascend910_93"), "0"),
        (ReplayOptions::new("ascend910c"), "0"),
        (ReplayOptions::new("ascend910"), "core_type"),
        (ReplayOptions::new("ascend910b").core_type(CoreType::Cube), "1"),
        (ReplayOptions::new("ascend910b").core_type(CoreType::Mixed), "core_type"),
    ] {
        let text = generate(Mode::Batch, &options).read("add_replay.cpp");
        assert!(text.contains(&format!("g_coreType = {value};")), "{options:?}");
    }
}

#[test]
fn the_placeholder_has_its_helpers_after_the_entry() {
    let name = format!("K00_add_kernel{}", "A".repeat(256));
    let blocks = (0..32).map(|block| format!("_blk{block:02}")).collect();
    for (mode, helpers) in [(Mode::Iterate, blocks), (Mode::Batch, vec!["_percore".to_owned()])] {
        let folder = generate(mode, &ReplayOptions::new("ascend310p"));
        let text = folder.read("add_entry.cce");
        assert!(
            !text.contains("#include") && text.contains("#ifndef __aicore__\n#define __aicore__ [aicore]")
        );
        let functions: Vec<_> = text.split("extern \"C\" ").filter(|it| it.contains(") {")).collect();
        assert!(functions.iter().all(|it| it.matches("__gm__ uint8_t* __restrict__").count() == 4));
        assert!(functions[0].starts_with(&format!("__global__ __aicore__ void {name}(")));
        assert_eq!(functions.len(), 1 + helpers.len());
        for (block, (helper, function)) in helpers.iter().zip(&functions[1..]).enumerate() {
            let case = if mode == Mode::Iterate { format!("case {block}:\n        ") } else { String::new() };
            assert!(functions[0].contains(&format!("{case}{name}{helper}(arg0, arg1, arg2, arg3);")));
            assert!(
                function.starts_with(&format!("__attribute__((noinline)) __aicore__ void {name}{helper}("))
            );
            assert_eq!(function.matches("\"NOP\"").count(), 3);
        }
        // An unused argument would be a warning, and so an error.
        folder.write("device.h", "#include \"replay_def.h\"\nusing AscendCReplay::block_idx;\n");
        folder.compile(&["-c", "-xc++", "-include", "device.h", "add_entry.cce"]);
    }
}

#[test]
fn explicit_values_are_checked() {
    let header = Folder::new();
    let header = header.write("t.h", HEADER);
    for (op_type, source, stem, entry, count, chip, fault) in [
        ("A b", "k.cpp", "k", "e", 1, "c", "operator type `A b`"),
        ("Add", "k\".cpp", "k", "e", 1, "c", "cannot be quoted"),
        ("Add", "k\n.cpp", "k", "e", 1, "c", "cannot be quoted"),
        ("Add", "k.cpp", "../k", "e", 1, "c", "file stem `../k`"),
        ("Add", "k.cpp", "k", "int", 1, "c", "entry name `int`"),
        ("Add", "k.cpp", "k", "e", 0, "c", "argument count `0`"),
        ("Add", "k.cpp", "k", "e", 1, "", "chip ``"),
    ] {
        let operator = Operator::new(op_type, source, &header, stem, entry, count);
        assert_fails(operator.generate(Mode::Batch, &ReplayOptions::new(chip)), &[fault]);
    }
}
