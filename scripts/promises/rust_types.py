"""Types and signatures from rustdoc's JSON as text, in which a change that no caller sees changes nothing."""

from dataclasses import dataclass, field, replace

from .rust_items import Items, Json, kind_of

# Stands for a type or trait of ours that has no public path.
PRIVATE = "{private}"


@dataclass(frozen=True)
class Scope:
    """Where a type is written. Generic parameters are named by their position."""

    items: Items
    crate: str
    names: dict[str, str] = field(default_factory=dict)

    def enter(self, generics: Json) -> "Scope":
        names = dict(self.names)
        for param in declared(generics):
            prefix = "'l" if "lifetime" in param["kind"] else "T"
            count = sum(name.startswith(prefix) for old, name in names.items() if old != "Self")
            names[param["name"]] = f"{prefix}{count}"
        return replace(self, names=names)

    def with_self(self, name: str) -> "Scope":
        return replace(self, names=self.names | {"Self": name})

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def path(self, path: Json) -> str:
        name = self.items.public_path(self.crate, path["id"]) or self.items.foreign_name(
            self.crate, path["id"]
        )
        return name + self.arguments(path["args"]) if name else PRIVATE

    def types(self, types: list[Json]) -> str:
        return ", ".join(map(self.type, types))

    def type(self, tagged: Json) -> str:
        kind, it = kind_of(tagged)
        match kind:
            case "primitive":
                return str(it)
            case "generic" | "lifetime":
                return self.name(it)
            case "type":
                return self.type(it)
            case "const" | "constant":
                return self.name(it["expr"])
            case "resolved_path":
                return self.path(it)
            case "tuple":
                return f"({self.types(it)}{',' * (len(it) == 1)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {self.name(it['len'])}]"
            case "borrowed_ref":
                lifetime = f"{self.name(it['lifetime'])} " if it["lifetime"] not in (None, "'_") else ""
                return f"&{lifetime}{'mut ' * it['is_mutable']}{self.type(it['type'])}"
            case "raw_pointer":
                return f"*{'mut' if it['is_mutable'] else 'const'} {self.type(it['type'])}"
            case "impl_trait":
                return "impl " + " + ".join(self.bounds(it))
            case "dyn_trait":
                traits = sorted(self.path(bound["trait"]) for bound in it["traits"])
                return "dyn " + " + ".join(traits + ([self.name(it["lifetime"])] if it["lifetime"] else []))
            case "qualified_path":
                return f"{self.type(it['self_type'])}::{it['name']}{self.arguments(it['args'])}"
            case "function_pointer":
                abi = kind_of(it["header"]["abi"])[0]
                return f"{'unsafe ' * it['header']['is_unsafe']}extern {abi} fn{self.call(it['sig'])}"
        raise ValueError(f"rustdoc wrote a kind of type that this script does not know: {tagged}")

    def arguments(self, tagged: Json) -> str:
        if tagged is None:
            return ""
        kind, it = kind_of(tagged)
        if kind == "parenthesized":
            return f"({self.types(it['inputs'])}){self.output(it['output'])}"
        parts = [self.type(argument) for argument in it["args"]]
        for constraint in it["constraints"]:
            how, value = kind_of(constraint["binding"])
            text = f" = {self.type(value)}" if how == "equality" else ": " + " + ".join(self.bounds(value))
            parts.append(constraint["name"] + text)
        return f"<{', '.join(parts)}>" if parts else ""

    def bounds(self, bounds: list[Json]) -> list[str]:
        texts = []
        for kind, it in map(kind_of, bounds):
            if kind == "trait_bound":
                texts.append("?" * (it["modifier"] == "maybe") + self.path(it["trait"]))
            elif kind == "outlives":
                texts.append(self.name(it))
            else:
                texts.append(f"use<{', '.join(self.name(kind_of(name)[1]) for name in it)}>")
        return sorted(texts)

    def output(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def call(self, signature: Json) -> str:
        inputs = ["self: " * (name == "self") + self.type(it) for name, it in signature["inputs"]]
        return f"({', '.join(inputs)}){self.output(signature['output'])}"

    def parameters(self, generics: Json) -> str:
        parts = []
        for param in declared(generics):
            kind, it = kind_of(param["kind"])
            default = f" = {self.type(it['default'])}" if kind == "type" and it["default"] else ""
            parts.append(self.name(param["name"]) + default)
        return f"<{', '.join(parts)}>" if parts else ""

    def conditions(self, generics: Json) -> list[str]:
        """Each bound by itself, whether it stands at its parameter or after `where`."""
        found = set()
        for param in declared(generics):
            kind, it = kind_of(param["kind"])
            if kind == "const":
                bounds = [f"const {self.type(it['type'])}"]
            else:
                bounds = self.bounds(it["bounds"]) if kind == "type" else list(map(self.name, it["outlives"]))
            found |= {f"{self.name(param['name'])}: {bound}" for bound in bounds}
        for kind, it in map(kind_of, generics["where_predicates"]):
            if kind == "bound_predicate":
                found |= {f"{self.type(it['type'])}: {bound}" for bound in self.bounds(it["bounds"])}
            else:
                found |= {f"{self.name(it['lifetime'])}: {self.name(bound)}" for bound in it["outlives"]}
        return sorted(found)


def declared(generics: Json) -> list[Json]:
    """The generic parameters, without those that stand for an `impl Trait` argument."""
    return [param for param in generics["params"] if not kind_of(param["kind"])[1].get("is_synthetic")]


def where(conditions: list[str]) -> str:
    return f" where {', '.join(sorted(conditions))}" if conditions else ""
