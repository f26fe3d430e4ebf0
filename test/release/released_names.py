"""Lists the public names of the Python package. Run it to record them; see README.md."""

import ast
import dataclasses
import importlib
import inspect
import json
import pkgutil
from functools import cached_property
from pathlib import Path

PINS = Path(__file__).parent / "pins/python.json"
# Methods that the language calls, and so are public in spite of their names.
NOT_PROTOCOLS = {"__init__", "__post_init__"}


def is_public(name):
    special = name.startswith("__") and name.endswith("__") and name not in NOT_PROTOCOLS
    return special or not name.startswith("_")


def signature_of(function):
    """As text that Python can parse. A default that is no literal is `...`."""

    def shown(default):
        try:
            return default if ast.literal_eval(repr(default)) == default else ...
        except (ValueError, SyntaxError):
            return ...

    parameters = [
        each.replace(annotation=each.empty)
        if each.default is each.empty
        else each.replace(annotation=each.empty, default=shown(each.default))
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def defined_in(statements):
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (each.id for each in ast.walk(target) if isinstance(each, ast.Name))


def attributes_of(kind):
    """What instances have, though the class may not: fields, and whatever is set on `self`."""
    names = (
        [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    for base in filter(is_own, kind.__mro__):
        for node in ast.walk(ast.parse(inspect.getsource(base))):
            stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if stored and getattr(node.value, "id", "") == "self":
                names.append(node.attr)
    return names


def is_own(value):
    return getattr(value, "__module__", "").partition(".")[0] == "phisweep"


def describe_member(kind, name):
    """Methods are described as they are called: without `self` or `cls`. None if it is absent."""
    member = inspect.getattr_static(kind, name, None)
    if isinstance(member, classmethod | staticmethod):
        return "static " + signature_of(getattr(kind, name))
    if inspect.isfunction(member):
        return "def " + signature_of(member.__get__(object()))
    readable = isinstance(member, property | cached_property) or hasattr(kind, name)
    return "attribute" if readable or name in attributes_of(kind) else None


def describe(value):
    if inspect.isclass(value) and is_own(value):
        return "exception" if issubclass(value, Exception) else "class " + signature_of(value)
    return "def " + signature_of(value) if inspect.isfunction(value) else "value"


def bases_of(kind):
    """Those that a caller may test for, or catch."""
    return [base.__name__ for base in kind.__mro__[1:-1] if is_own(base) or is_builtin(base)]


def is_builtin(kind):
    return kind.__module__ == "builtins"


def names_in(module):
    tree = ast.parse(inspect.getsource(module))
    own = [name for name in defined_in(tree.body) if not name.startswith("_")]
    borrowed = [
        alias.asname or alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.level > 0 and hasattr(module, "__path__")
        for alias in node.names
    ]
    names = {}
    for name in [*own, *borrowed, *getattr(module, "__all__", [])]:
        value = getattr(module, name)
        names[name] = describe(value)
        if inspect.isclass(value) and is_own(value):
            body = ast.parse(inspect.getsource(value)).body[0].body
            for member in filter(is_public, [*defined_in(body), *attributes_of(value)]):
                names[f"{name}.{member}"] = describe_member(value, member)
            names |= {f"{name}:{base}": "base" for base in bases_of(value)}
    return names


def main():
    package = importlib.import_module("phisweep")
    found = [each.name for each in pkgutil.walk_packages(package.__path__, "phisweep.")]
    modules = ["phisweep", *(name for name in found if not name.endswith("__main__"))]
    pins = {name: names_in(importlib.import_module(name)) for name in modules}
    PINS.write_text(json.dumps(pins, indent=1) + "\n")
    print(f"Recorded {sum(map(len, pins.values()))} names from {Path(package.__file__).parent}")


if __name__ == "__main__":
    main()
