"""What a Rust program can rely on, by public paths from the `kernsmith` crate."""

import os
import re
import subprocess
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from .listing import Implied, Listing, only
from .rust_items import Items, Json, kind_of
from .rust_types import PRIVATE, Scope, where

# The compiler implements these, but stable Rust cannot name them.
UNSTABLE_TRAITS = {"Freeze", "UnsafeUnpin", "StructuralPartialEq", "TrivialClone"}


def document(root: Path) -> Path:
    """Runs rustdoc, with its warnings as errors, and returns the folder of its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        # JSON is an unstable output. If cargo itself saw this variable, it would rebuild the dependencies.
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text('#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n')
        rustdoc.chmod(0o755)
        flags = {
            "RUSTDOC": str(rustdoc),
            "RUSTDOCFLAGS": "-D warnings -Z unstable-options --output-format json",
        }
        line = ["cargo", "doc", "--quiet", "--locked", "--workspace", "--all-features", "--no-deps"]
        subprocess.run(line, cwd=root, env=os.environ | flags, check=True)
    return root / os.environ.get("CARGO_TARGET_DIR", "target") / "doc"


def features(manifest: Path) -> Listing:
    """Each feature, with the other features that it turns on."""
    table = tomllib.loads(manifest.read_text())["features"]
    return {f"feature {name}": set(enabled) & set(table) for name, enabled in table.items()}


def listing(folder: Path, preferred: Container[str] = ()) -> Listing:
    items = Items(folder, preferred)
    found: Listing = defaultdict(set)
    for (crate, number), paths in items.paths.items():
        if item := items.item(crate, number):
            found[paths[0]].update(item_facts(Scope(items, crate), item))
            for path in paths[1:]:
                found[path].add(f"is {paths[0]}")
        elif name := items.foreign_name(crate, number):
            for path in paths:
                found[path].add(f"is {name}")
    for crate, contents in items.crates.items():
        for item in contents["index"].values():
            block = item["inner"].get("impl")
            if block and item["crate_id"] == 0 and not block["blanket_impl"] and not block["is_negative"]:
                for owner, fact in impl_facts(Scope(items, crate).enter(block["generics"]), block):
                    found[owner].add(fact)
    return dict(found)


def item_facts(scope: Scope, item: Json) -> Iterator[str]:
    kind, it = kind_of(item["inner"])
    if kind in ("function", "constant"):
        yield from member_facts(scope, item, name="")
        return
    if kind not in ("struct", "enum", "trait", "type_alias"):
        yield f"static {scope.type(it['type'])}" if kind == "static" else kind
        return
    scope = scope.enter(it["generics"])
    yield kind + scope.parameters(it["generics"]) + where(scope.conditions(it["generics"]))
    if kind == "type_alias":
        yield f"is {scope.type(it['type'])}"
    elif kind == "struct":
        yield from field_facts(scope, item, "")
    elif kind == "trait":
        yield from trait_facts(scope, it)
    else:
        variants = [scope.items.item(scope.crate, number) for number in it["variants"]]
        for variant in variants:
            yield f"::{variant['name']}"
            yield from field_facts(scope, variant, variant["name"])
        if "non_exhaustive" not in item["attrs"] and not it["has_stripped_variants"]:
            yield only("variants", (variant["name"] for variant in variants))


def field_facts(scope: Scope, item: Json, variant: str) -> Iterator[str]:
    """The public fields of a struct or variant, and whether a caller can write it out whole."""
    form, it = kind_of(kind_of(item["inner"])[1]["kind"])
    numbers = it if form == "tuple" else it["fields"] if it else []
    fields = [scope.items.item(scope.crate, number) for number in numbers if number is not None]
    for field in fields:
        yield f"{variant}.{field['name']}: {scope.type(field['inner']['struct_field'])}"
    hides_some = None in numbers or (isinstance(it, dict) and it["has_stripped_fields"])
    if not hides_some and "non_exhaustive" not in item["attrs"]:
        if it is None:
            yield f"{variant}(unit)"
        else:
            yield only(f"fields of {variant}" if variant else "fields", (field["name"] for field in fields))


def is_sealed(items: Items, crate: str, trait: Json) -> bool:
    """Whether it has a supertrait that users cannot name, so that only we implement it."""
    for path in (bound["trait_bound"]["trait"] for bound in trait["bounds"] if "trait_bound" in bound):
        if items.public_path(crate, path["id"]):
            home, number = items.resolve(crate, path["id"])
            if is_sealed(items, home, items.item(home, number)["inner"]["trait"]):
                return True
        elif not items.foreign_name(crate, path["id"]):
            return True
    return False


def trait_facts(scope: Scope, trait: Json) -> Iterator[str]:
    members = [scope.items.item(scope.crate, number) for number in trait["items"]]
    supertraits = scope.bounds(trait["bounds"])
    yield from (f"extends {name}" for name in supertraits if name != PRIVATE)
    if trait["is_dyn_compatible"]:
        yield "dyn"
    for member in members:
        yield from member_facts(scope, member, member["name"])
    if not is_sealed(scope.items, scope.crate, trait):
        yield "unsafe to implement" if trait["is_unsafe"] else "safe to implement"
        yield only("supertraits", supertraits)
        yield only("required items", (member["name"] for member in members if not has_default(member)))


def has_default(member: Json) -> bool:
    kind, it = kind_of(member["inner"])
    return bool(it[{"function": "has_body", "assoc_type": "type", "assoc_const": "value"}[kind]])


def member_facts(scope: Scope, item: Json, name: str, conditions: Sequence[str] = ()) -> Iterator[str]:
    """A function, constant or associated type. `conditions` are the bounds of its `impl` block."""
    kind, it = kind_of(item["inner"])
    if kind == "function":
        generics, header = it["generics"], it["header"]
        scope = scope.enter(generics)
        text = f"{'async ' * header['is_async']}fn {name}{scope.parameters(generics)}{scope.call(it['sig'])}"
        text += where([*conditions, *scope.conditions(generics)])
        yield f"unsafe {text}" if header["is_unsafe"] else text
        if not header["is_unsafe"]:
            yield Implied(f"unsafe {text}")
        if header["is_const"]:
            yield f"const fn {name}".strip()
    elif kind == "assoc_type":
        yield f"type {name}: {' + '.join(scope.bounds(it['bounds'])) or 'Sized'}"
    else:
        yield f"const {name}: {scope.type(it['type'])}"


def with_self(signature: str, target: str) -> str:
    """Writes `Self` for `target`, and `&self` for `self: &Self`."""
    name, bracket, rest = signature.partition("(")
    rest = re.sub(rf"(?<![\w:]){re.escape(target)}(?![\w<])", "Self", rest)
    return name + bracket + re.sub(r"^self: (&(mut )?)?Self", r"\1self", rest)


def impl_facts(scope: Scope, block: Json) -> Iterator[tuple[str, str]]:
    """The facts of an `impl` block, each with the name that it is listed under."""
    items, target = scope.items, scope.type(block["for"])
    owner = "resolved_path" in block["for"] and items.public_path(
        scope.crate, block["for"]["resolved_path"]["id"]
    )
    members = [member for number in block["items"] if (member := items.item(scope.crate, number))]
    scope = scope.with_self(target)
    conditions = scope.conditions(block["generics"])
    if block["trait"] is None:
        prefix = "" if target == owner else f"<{target}>::"
        for member in members if owner else []:
            for fact in member_facts(scope, member, prefix + member["name"], conditions):
                yield str(owner), type(fact)(with_self(fact, target))
        return
    trait = scope.path(block["trait"])
    if trait in UNSTABLE_TRAITS or PRIVATE in trait + target:
        return
    text = trait if target == owner else f"{trait} for {target}"
    types = [
        f"{it['name']} = {scope.type(it['inner']['assoc_type']['type'])}"
        for it in members
        if "assoc_type" in it["inner"]
    ]
    text += where(conditions) + (f" with {', '.join(sorted(types))}" if types else "")
    yield owner or items.public_path(scope.crate, block["trait"]["id"]) or "impls on other types", text
