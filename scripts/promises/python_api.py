"""What a Python program can rely on: names, base classes and parameters.

`x#0` is a parameter that goes by name or at position 0, `x` one that goes only by name, and `#0` only by position.
`x=1` is its default, if that is a number or text.
"""

import ast
import inspect
import re
import textwrap
import typing
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .listing import Implied, Listing, only

# Python adds or calls these itself, and the constructor is listed with its class.
MACHINERY = re.compile("__(init|new|reduce|getnewargs|[gs]etstate|annotate).*")
# Callers name the parameters of these, unlike an operator's.
PROTOCOLS = {"__call__", "__array__", "__dlpack__"}


def listing(package: ModuleType) -> Listing:
    return dict(walk(package.__name__, package))


def walk(name: str, value: Any) -> Iterator[tuple[str, set[str]]]:
    if inspect.ismodule(value):
        yield name, set()
        submodules = [it for it in dir(value) if it[0] != "_" and is_submodule(value, it)]
        for member in {*value.__all__, *submodules}:
            yield from walk(f"{name}.{member}", getattr(value, member))
    elif typing.is_typeddict(value):
        yield name, {*value.__annotations__, only("required", value.__required_keys__)}
    elif inspect.isclass(value):
        bases = [base for base in value.__mro__[1:-1] if base.__name__[0] != "_"]
        facts = {f"is:{base.__name__}" for base in bases}
        # Users do not call a constructor that comes from a private base.
        if not getattr(value.__init__, "__qualname__", "").startswith("_"):
            facts |= set(call_facts(value))
        for member in members(value):
            found = getattr(value, member, None)
            if not callable(found):
                facts.add(f".{member}")
            elif member[0] == "_" and member not in PROTOCOLS:
                facts.add(f".{member}()")
            else:
                is_bound = not (inspect.isfunction(found) or inspect.ismethoddescriptor(found))
                is_static = isinstance(inspect.getattr_static(value, member), staticmethod)
                yield f"{name}.{member}", set(call_facts(found, takes_self=not is_bound and not is_static))
        yield name, facts
    else:
        yield name, set(call_facts(value)) if callable(value) else set()


def is_submodule(module: ModuleType, name: str) -> bool:
    value = getattr(module, name)
    return inspect.ismodule(value) and value.__name__ == f"{module.__name__}.{name}"


def members(cls: type) -> set[str]:
    """The public attributes and the operators that we define, with those that a method assigns to `self`."""
    names: set[str] = set()
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] != cls.__module__.partition(".")[0]:
            continue
        names |= {*vars(base), *inspect.get_annotations(base)}
        for method in filter(inspect.isfunction, vars(base).values()):
            # A dataclass's methods have no source.
            if inspect.unwrap(method).__code__.co_filename.endswith(".py"):
                names |= assigned(ast.parse(textwrap.dedent(inspect.getsource(method))))
    operators = {it for it in names if it.startswith("__") and callable(getattr(cls, it, None))}
    operators = {it for it in operators if not MACHINERY.fullmatch(it)}
    return operators | {name for name in names if name[0] != "_" or "_array_" in name}


def assigned(tree: ast.AST) -> set[str]:
    attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return {it.attr for it in attributes if isinstance(it.ctx, ast.Store) and ast.unparse(it.value) == "self"}


def call_facts(function: Any, takes_self: bool = False) -> Iterator[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())[takes_self:]
    except ValueError:
        # A class of the extension module that users cannot construct.
        return
    required = []
    for position, it in enumerate(parameters):
        if it.kind == it.VAR_POSITIONAL:
            yield f"*#{position}"
        elif it.kind == it.VAR_KEYWORD and typing.get_origin(it.annotation) is typing.Unpack:
            yield from typing.get_args(it.annotation)[0].__annotations__
        elif it.kind == it.VAR_KEYWORD:
            yield "**"
        else:
            name = f"#{position}" if it.kind == it.POSITIONAL_ONLY else it.name
            if it.kind == it.POSITIONAL_OR_KEYWORD:
                yield from (f"{name}#{position}", Implied(name), Implied(f"#{position}"))
            else:
                yield name
            if it.default is it.empty:
                required.append(name)
            elif isinstance(it.default, int | float | str):
                yield f"{name}={it.default!r}"
    yield only("required", required)
