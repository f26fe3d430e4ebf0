"""Each public name of the released Python package exists, and accepts what it accepted."""

import importlib
import inspect
import json
from inspect import Parameter

import pytest
from released_names import PINS, bases_of, describe, describe_member

MODULES = json.loads(PINS.read_text())
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
BY_KEYWORD = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
ANY_NUMBER = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def parsed(text):
    return inspect.signature(eval(f"lambda {text[1:-1]}: None"))


def accepts(new, old):
    """Whether each call that fitted the signature `old` fits `new`, and means the same."""
    new, old = parsed(new).parameters, parsed(old).parameters
    positional = [each for each in new.values() if each.kind in BY_POSITION]
    kinds, matched = [each.kind for each in new.values()], set()
    for place, was in enumerate(old.values()):
        if was.kind in ANY_NUMBER:
            shifted = was.kind == Parameter.VAR_POSITIONAL and len(positional) != place
            if was.kind not in kinds or shifted:
                return False
            continue
        if was.kind in BY_POSITION:
            now = positional[place] if place < len(positional) else None
        else:
            now = new.get(was.name)
        if now is None:
            return False
        if was.kind in BY_KEYWORD and (now.name != was.name or now.kind not in BY_KEYWORD):
            return False
        if was.default is not was.empty and (
            now.default is now.empty or was.default not in (..., now.default)
        ):
            return False
        matched.add(now.name)
    added = [each for each in new.values() if each.name not in matched]
    return all(each.default is not each.empty or each.kind in ANY_NUMBER for each in added)


def described_now(module, name):
    owner, _, member = name.replace(":", ".").partition(".")
    if not hasattr(module, owner):
        return None
    value = getattr(module, owner)
    if not member:
        return describe(value)
    if ":" in name:
        return "base" if member in bases_of(value) else None
    return describe_member(value, member)


def still_holds(now, was):
    if now is None or was == "value":
        return now is not None
    (kind, _, signature), (old_kind, _, old_signature) = now.partition(" "), was.partition(" ")
    return kind == old_kind and (not signature or accepts(signature, old_signature))


@pytest.mark.parametrize("name", MODULES)
def test_a_module_keeps_its_names(name):
    pytest.importorskip("phisweep")
    module = importlib.import_module(name)
    broken = [
        f"{name}.{key} is {now or 'missing'}, and was {was}"
        for key, was in MODULES[name].items()
        if not still_holds(now := described_now(module, key), was)
    ]
    assert not broken, "\n".join(broken)


def test_the_package_still_exports_its_names():
    exported = {name for name in MODULES["phisweep"] if name.isidentifier()}
    assert exported <= set(pytest.importorskip("phisweep").__all__)


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ("(a, b=1, *, c=2)", True),
        ("(a, b=1, d=0, c=2, **more)", True),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(x, b=1, *, c=2)", False),
        ("(a, /, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, b, *, c=2)", False),
        ("(a, b=3, *, c=2)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=2, d)", False),
    ],
)
def test_which_changes_of_a_signature_are_allowed(new, verdict):
    assert accepts(new, "(a, b=1, *, c=2)") == verdict
