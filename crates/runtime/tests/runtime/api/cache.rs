//! The disk cache, as a compile sees it.

use std::fs;

use kernsmith_runtime::{Cache, CompileOptions, Device, DeviceOptions, Source};

use super::modules::stored_by;

const SOURCE: &str = "__global__ void k(int* out) {\n#warning mind this\n*out = VALUE; }";

fn with_cache(cache: Cache) -> Device {
    testkit::device_with(DeviceOptions::new().cache(cache))
}

/// What the kernel stores, and whether it came from the cache.
fn outcome(device: &Device, source: impl Into<Source>, options: &CompileOptions) -> (i32, bool) {
    let module = device.compile_with(source, options).unwrap();
    (stored_by(&module, "k"), module.was_cached())
}

#[test]
fn a_hit_keeps_its_warnings_and_another_define_misses() {
    let folder = tempfile::tempdir().unwrap();
    let device = with_cache(Cache::at(folder.path()));
    let options = |value| CompileOptions::new().define("VALUE", value);
    assert_eq!(outcome(&device, SOURCE, &options(1)), (1, false));
    assert_eq!(outcome(&device, SOURCE, &options(2)), (2, false));
    assert_eq!(outcome(&device, SOURCE, &options(1)), (1, true));
    let warnings = device.compile_with(SOURCE, &options(1)).unwrap().warnings();
    assert!(warnings[0].to_string().contains("2 | #warning mind this"), "{warnings:?}");
}

#[test]
fn editing_or_shadowing_a_nested_header_recompiles_in_awkward_folders() {
    let root = tempfile::tempdir().unwrap();
    let [cache, sources, headers] =
        ["cache é", "my sources ü", "héaders 目录"].map(|name| root.path().join(name));
    fs::create_dir(&sources).unwrap();
    fs::create_dir(&headers).unwrap();
    fs::write(sources.join("main.cu"), format!("#include \"outer é.h\"\n{SOURCE}")).unwrap();
    fs::write(sources.join("outer é.h"), "#include \"inner.h\"").unwrap();
    let (device, options) =
        (with_cache(Cache::at(cache)), CompileOptions::new().option(format!("-I{}", headers.display())));
    let compile = || outcome(&device, Source::from_file(sources.join("main.cu")).unwrap(), &options);

    fs::write(headers.join("inner.h"), "#define VALUE 1").unwrap();
    assert_eq!([compile(), compile()], [(1, false), (1, true)]);
    fs::write(headers.join("inner.h"), "#define VALUE 2").unwrap();
    assert_eq!(compile(), (2, false));
    fs::write(sources.join("inner.h"), "#define VALUE 3").unwrap();
    assert_eq!(compile(), (3, false));
}

#[test]
fn a_header_that_cannot_be_resolved_ahead_is_never_stale() {
    let folder = tempfile::tempdir().unwrap();
    let device = with_cache(Cache::at(folder.path().join("cache")));
    let options = CompileOptions::new().include_dir(folder.path()).define("HEADER", "<value.h>");
    for value in [1, 2] {
        fs::write(folder.path().join("value.h"), format!("#define VALUE {value}\n")).unwrap();
        assert_eq!(outcome(&device, format!("#include HEADER\n{SOURCE}"), &options), (value, false));
    }
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let (device, options) = (with_cache(Cache::at(folder.path())), CompileOptions::new().define("VALUE", 4));
    outcome(&device, SOURCE, &options);
    let mut paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let entry = paths.find(|path| path.extension().unwrap() == "kernel").unwrap();
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for damaged in [&whole[..whole.len() - 1], &flipped] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!([(); 2].map(|()| outcome(&device, SOURCE, &options)), [(4, false), (4, true)]);
    }
}

#[test]
fn an_unwritable_folder_means_no_caching() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let device = with_cache(Cache::at(file.path().join("below a file")));
    assert_eq!(outcome(&device, SOURCE, &CompileOptions::new().define("VALUE", 6)), (6, false));
}

#[test]
fn nvrtc_serves_no_stale_header_that_it_found_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, toolkit] = ["plain", "toolkit"].map(|name| folder.path().join(name));
    fs::create_dir(&plain).and_then(|()| fs::create_dir(&toolkit)).unwrap();
    fs::write(toolkit.join("vector_types.h"), "").unwrap();
    let device = with_cache(Cache::at(folder.path().join("cache")));
    for (headers, line) in [(&toolkit, "#include"), (&plain, "#inc\\\nlude"), (&plain, "%:include")] {
        let [first, second] = ["1", "22"].map(|value| {
            fs::write(headers.join("value.h"), format!("#define VALUE {value}\n")).unwrap();
            let (source, options) =
                (format!("{line} \"value.h\"\n{SOURCE}"), CompileOptions::new().include_dir(headers));
            device.compile_for("sm_90", source, &options).unwrap().bytes().to_vec()
        });
        assert!(first != second, "{line}");
    }
}
