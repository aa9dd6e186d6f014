"""Each guard of `scripts/check-promises` fails on a break, and passes an addition."""

import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import types
from pathlib import Path

import pytest
from promises import command_line, fixtures, json_keys, python_api, rust_api
from promises.listing import breaks, from_text, to_text

ROOT = Path(__file__).parents[2]


def broken(old, new):
    """The names whose promises `new` breaks, once `old` has been written and read back."""
    return {message.split("`")[1] for message in breaks(from_text(to_text(old)), new)}


# A name, its definition in a release, and a later one that breaks its users.
RUST_BREAKS = [
    ("gone", "pub fn gone() {}", "#[doc(hidden)] pub fn gone() {}"),
    ("takes", "pub fn takes(_: u32) {}", "pub fn takes(_: u64) {}"),
    ("gives", "pub fn gives() -> Option<u8> { None }", "pub fn gives() -> Option<i8> { None }"),
    ("bound", "pub fn bound<T>(_: T) {}", "pub fn bound<T: Send>(_: T) {}"),
    ("safe", "pub fn safe() {}", "pub unsafe fn safe() {}"),
    ("early", "pub const fn early() {}", "pub fn early() {}"),
    ("Cloned", "#[derive(Clone)] pub struct Cloned;", "pub struct Cloned;"),
    ("Sent", "pub struct Sent(u8);", "pub struct Sent(*const u8);"),
    ("Shared", "pub struct Shared(u8);", "pub struct Shared(std::cell::Cell<u8>);"),
    ("Whole", "pub struct Whole { pub a: u8 }", "pub struct Whole { pub a: u8, pub b: u8 }"),
    ("Built", "pub struct Built { pub a: u8 }", "pub struct Built { pub a: u8, b: u8 }"),
    ("Cases", "pub enum Cases { A }", "pub enum Cases { A, B }"),
    ("Closed", "pub enum Closed { A }", "#[non_exhaustive] pub enum Closed { A }"),
    ("Case", "pub enum Case { A { x: u8 } }", "pub enum Case { A { x: u8, y: u8 } }"),
    ("Open", "pub trait Open {}", "pub trait Open { fn f(&self); }"),
    (
        "Used",
        "pub struct Used; impl Used { pub fn f(&self) {} }",
        "pub struct Used; impl Used { pub fn f(self) {} }",
    ),
]
# A definition in a release, and a later one that is no break.
RUST_CHANGES = [
    ("pub fn named<T: Copy>(a: T) {}", "pub const fn named<U>(b: U) where U: Copy {}"),
    ("pub unsafe fn risky() {}", "pub fn risky() {}"),
    ("#[non_exhaustive] pub enum Grows { A }", "#[non_exhaustive] #[derive(Debug)] pub enum Grows { A, B }"),
    ("pub struct Part { pub a: u8, b: u8 }", "pub struct Part { pub a: u8, pub c: u8, d: u16 }"),
    ("pub trait Wide {}", "pub trait Wide { fn f(&self) {} }"),
    (
        "mod s { pub trait S {} } pub trait Ours: s::S {}",
        "mod s { pub trait S {} } pub trait Ours: s::S { fn f(&self); }",
    ),
    (
        "mod a { pub struct Moved; impl Moved { pub fn new() -> Self { Self } } } pub use a::Moved;",
        "pub use kernsmith_other::*; pub mod also { pub use crate::Moved; }",
    ),
    ("pub fn uses(_: Moved) {}", "pub fn uses(_: also::Moved) {}"),
]
OTHER_CRATE = "mod b { pub struct Moved; impl Moved { pub fn new() -> Moved { Self } } } pub use b::Moved;"


@pytest.mark.skipif(not shutil.which("rustdoc"), reason="needs rustdoc")
def test_rust_breaks_are_found_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")

    def run(tool, crate, source, *flags):
        line = [tool, "-", "--edition=2024", "--crate-type=lib", "--crate-name", crate, "-Awarnings", *flags]
        subprocess.run(line, input=source, text=True, cwd=tmp_path, check=True)

    def listing(column):
        source = "\n".join(row[column] for row in RUST_BREAKS + RUST_CHANGES)
        run("rustdoc", "kernsmith", source, *as_json, "--extern=kernsmith_other=libkernsmith_other.rmeta")
        return rust_api.listing(tmp_path)

    as_json = ["-Zunstable-options", "--output-format=json", "--out-dir=."]
    run("rustc", "kernsmith_other", OTHER_CRATE, "--emit=metadata")
    run("rustdoc", "kernsmith_other", OTHER_CRATE, *as_json)
    assert broken(listing(-2), listing(-1)) == {name for name, _, _ in RUST_BREAKS}


def test_a_cargo_feature_must_stay_and_stay_a_default(tmp_path):
    def listing(table):
        (tmp_path / "Cargo.toml").write_text("[features]\n" + table)
        return rust_api.features(tmp_path / "Cargo.toml")

    old = listing('default = ["a"]\na = ["dep:x"]\nb = []')
    assert broken(old, listing('default = ["a", "c"]\na = []\nb = []\nc = []')) == set()
    assert broken(old, listing("default = []\na = []")) == {"feature default", "feature b"}


@pytest.mark.parametrize(
    ("later", "is_break"),
    [
        ("g(a, b=1, *, c=2)", True),
        ("f(x, b=1, *, c=2)", True),
        ("f(a, new=0, b=1, *, c=2)", True),
        ("f(a, b, *, c=2)", True),
        ("f(a, *, b=1, c=2)", True),
        ("f(a, b=1)", True),
        ("f(a, b=1, *, c=3)", True),
        ("f(a, b=1, *, c=2, new)", True),
        ("f(a=0, b=1, c=2, new=3)", False),
    ],
)
def test_python_functions_and_methods_keep_their_parameters(later, is_break):
    def listing(header):
        module, method = types.ModuleType("m"), header.replace("(", "(self, ")
        exec(f"def {header}: pass\nclass C:\n def {method}: pass", vars(module))  # noqa: S102
        module.__all__ = [header[0], "C"]
        return python_api.listing(module)

    assert broken(listing("f(a, b=1, *, c=2)"), listing(later)) == ({"m.f", "m.C.f"} if is_break else set())


def test_flags_stay_and_none_becomes_required():
    help_text = subprocess.check_output([sys.executable, "-m", "kernsmith", "solve", "-h"], text=True)

    def is_break(old, new):
        assert old in help_text
        listings = [{"solve": set(command_line.facts(it))} for it in (help_text, help_text.replace(old, new))]
        return bool(broken(*listings))

    assert is_break("--max-iter", "--iterations")
    assert is_break("--rtol", "--relative")
    assert is_break("--explain", "--explain <WHAT>")
    assert is_break("values: jacobi, ", "values: ")
    assert is_break("[OPTIONS]", "[OPTIONS] --b <b.npy>")
    assert not is_break("values: jacobi, ", "values: jacobi, other, ")
    assert not is_break("Options:\n", "Options:\n      --new  Something new\n")


def test_json_keys_stay_with_their_kind():
    def is_break(later):
        return bool(
            broken({"": set(json_keys.keys({"a": [{"b": 1}], "c": None}))}, {"": set(json_keys.keys(later))})
        )

    assert is_break({"a": [{"x": 1}], "c": None})
    assert is_break({"a": [{"b": "1"}], "c": None})
    assert is_break({"a": [{"b": 1}]})
    assert not is_break({"a": [{"b": 2.5, "x": 1}], "c": [1], "d": 0})


def test_a_fixture_cannot_be_edited(tmp_path):
    folder = shutil.copytree(ROOT / "python/tests/format_1", tmp_path / "python/tests/format_1")
    old = fixtures.listing(tmp_path)
    shutil.copytree(folder, folder.with_name("format_2"))
    assert broken(old, fixtures.listing(tmp_path)) == set()
    (folder / "sweep/run.json").write_text((folder / "sweep/run.json").read_text().replace("1", "2"))
    assert broken(old, fixtures.listing(tmp_path)) == {"python/tests/format_1"}


def test_every_stored_format_has_a_fixture_and_every_fixture_a_test():
    folders = fixtures.folders(ROOT)
    table, *sections = (ROOT / "docs/internals/formats.md").read_text().split("\n## ")
    assert sections
    for section in sections:
        anchor = section.partition("\n")[0].lower().replace(" ", "-")
        rows = "".join(row for row in table.splitlines() if f"(#{anchor})" in row)
        assert any(f"`{it.relative_to(ROOT)}`" in rows for it in folders), anchor
    for folder in folders:
        tests = [it for it in folder.parent.rglob("*.[rp][sy]") if it.name != Path(__file__).name]
        assert any(re.search(f'["/]{folder.name}["/]', it.read_text()) for it in tests), folder


@pytest.mark.parametrize(("target", "mark"), [("test", r"#\[test\]"), ("doctest", r"//[/!] *```")])
def test_no_rust_test_is_in_a_target_that_is_switched_off(target, mark):
    for manifest in [*ROOT.glob("crates/*/Cargo.toml"), ROOT / "python/Cargo.toml"]:
        if not tomllib.loads(manifest.read_text()).get("lib", {}).get(target, True):
            for source in manifest.parent.glob("src/**/*.rs"):
                code = re.sub(r"(?s)```text.*?```", "", source.read_text())
                assert not re.search(mark, code), f"remove `{target} = false` from {manifest}"


@pytest.mark.parametrize("path", ["crate::solve::Solver", "crate::Solver", "super::super::solve::Solver"])
def test_an_import_from_a_later_folder_is_found(tmp_path, path):
    check = runpy.run_path(str(ROOT / "scripts/check-imports"))
    source = shutil.copytree(ROOT / "crates/sparse/src", tmp_path / "src")
    (source / "matrix/new.rs").write_text(f"use {path};")
    [problem] = check["problems"](source, check["LAYERS"]["sparse"])
    assert "`solve` comes after `matrix`" in problem
