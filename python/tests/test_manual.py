"""Runs the manual's Python and shell blocks, and the examples, on the CPU. Its Rust blocks are doctests."""

import doctest
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from kernsmith import _core

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# In a checkout the module is a link into cargo's folder, where `scripts/test` also builds the examples.
BUILT = Path(_core.__file__).resolve().parent
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# A command, what it prints, and the status that an `echo $?` after it shows.
EXCHANGE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", re.MULTILINE)

# The two forms of `cargo run` in the manual, on what is already built.
SHELL = f"""
set -euo pipefail
python3() {{ {shlex.quote(sys.executable)} "$@"; }}
kernsmith() {{ python3 -m kernsmith "$@"; }}
cargo() {{
    case "$*" in
        "run --release -- "*) kernsmith "${{@:4}}" ;;
        "run --example "*) {shlex.quote(str(BUILT))}/examples/"$3" ;;
        *) return 127 ;;
    esac
}}
"""


def blocks(page, *languages):
    return [(language, code) for language, code in BLOCK.findall(page.read_text()) if language in languages]


def pages_with(*languages):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, *languages)], ids=lambda page: page.name
    )


def is_runnable(code):
    """A block that cannot run here says why in its first line."""
    return not re.search("# [Nn]eeds ", code.partition("\n")[0])


def matches(shown, printed):
    """Times may differ, and `...` stands for any text."""
    shown, printed = (re.sub(r"\d+\.\d+ s\b", "some s", text) for text in (shown, printed))
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)


@pytest.fixture
def run(tmp_path):
    """Runs a program in an empty folder that has the examples, and gives what it prints."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"KERNSMITH_DEVICE": "cpu"}

    def run(*line):
        done = subprocess.run(
            line, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def shell(run):
    def shell(code):
        if "--example" in code and BUILT.name == "kernsmith":
            pytest.skip("an installed package has no Rust examples")
        return run("bash", "-c", SHELL + code)

    return shell


@pages_with("python")
def test_python_blocks_run_as_one_program(page, run, tmp_path):
    codes = [code for _, code in blocks(page, "python")]
    for code in codes:
        compile(code, page.name, "exec")
    (tmp_path / "page.py").write_text("\n".join(filter(is_runnable, codes)))
    printed = run(sys.executable, "page.py")
    if page.parent.name == "tutorials":
        assert matches("".join(text for _, text in blocks(page, "text")), printed), printed


@pages_with("sh", "console")
def test_shell_blocks_run_and_print_what_is_shown(page, run, shell):
    for language, code in blocks(page, "sh", "console"):
        if not is_runnable(code):
            run("bash", "-n", "-c", code)
        elif language == "sh":
            shell(code)
        else:
            for command, shown, status in EXCHANGE.findall(code):
                if status:
                    # A command whose status is shown may fail, and its errors count as output.
                    command, shown = f"set +e; exec 2>&1; {command}\necho $?", f"{shown}{status}\n"
                printed = shell(command)
                assert matches(shown, printed), f"{command}\n{printed}"


def test_the_notebook_runs_and_gives_its_stored_results(run, tmp_path):
    # Jupyter shows the value of a cell's last line. Its SVG class is all that the cells import from it.
    program = ["import sys, types", "sys.modules['IPython.display'] = types.SimpleNamespace(SVG=str)"]
    shown = ""
    for cell in json.loads((ROOT / "examples/drug-screen.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            program += "".join(cell["source"]).splitlines()
            for output in cell["outputs"]:
                if "image/svg+xml" not in output["data"]:
                    program[-1] = f"print(repr({program[-1]}))"
                    shown += "".join(output["data"]["text/plain"]) + "\n"
    (tmp_path / "iron.rules").symlink_to(ROOT / "examples/iron.rules")
    assert shown and run(sys.executable, "-c", "\n".join(program)) == shown


@pytest.mark.parametrize("example", sorted(path.name for path in ROOT.glob("examples/*.[rp][sy]")))
def test_examples_print_the_right_answer(example, shell):
    answers = {
        "axpy.rs": "[12.0, 24.0, 36.0]",
        "stencil.rs": "total 1.0000",
        "heat.py": "total heat 1.0000",
        "beam.py": "the tip sinks by 0.21",
    }
    name, suffix = example.split(".")
    command = f"cargo run --example {name}" if suffix == "rs" else f"python3 examples/{example}"
    assert answers[example] in shell(command)


def test_no_block_is_left_out():
    doctests = (ROOT / "crates/kernsmith/src/manual.rs").read_text()
    for page in PAGES:
        languages = {language for language, _ in BLOCK.findall(page.read_text())}
        assert languages <= {"rust", "python", "sh", "console", "text", "json", "cpp"}, page
        assert "rust" not in languages or f'"{page.relative_to(ROOT)}"' in doctests, page


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        assert page == PAGES[0] or f"]({page.relative_to(ROOT)})" in PAGES[0].read_text()
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", BLOCK.sub("", target.read_text()), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
                assert anchor in anchors, (page, file, anchor)
