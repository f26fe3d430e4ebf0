import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import phisweep

ROOT = Path(phisweep.__file__).parents[1]


def imported_modules(path, modules):
    """Imports inside functions and under TYPE_CHECKING count too."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{source}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else source for name in names)


def test_the_imports_have_no_cycle():
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.glob("phisweep/**/*.py")
    }
    graph = {name: set(imported_modules(path, modules)) for name, path in modules.items()}
    assert "phisweep.point" in graph["phisweep.results"]
    TopologicalSorter(graph).prepare()  # Raises CycleError, which names the modules.
