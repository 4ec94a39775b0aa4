"""Imports go one way, in the orders that docs/architecture.md gives."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tf1migrate

ROOT = Path(tf1migrate.__file__).parent.parent

# Within each package, a part may import only those before it.
ORDERS = {
    "tf1migrate": """
        support core source catalog cst analysis codemods engine report settings runner api libcst_command
        records verify batch cli __main__
    """,
    "tf1migrate.codemods": """
        blocked rules planning file_rules calls repairs data project sessions store
    """,
    "tf1migrate.codemods.sessions": """
        obstacles blocked rules syntax templates facts plan paths writer checks steps translators runs
        emit normalize precheck tracing program printing stage
    """,
}


@cache
def modules():
    paths = sorted((ROOT / "tf1migrate").rglob("*.py"))
    return {".".join(p.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): p for p in paths}


def imported_below(node, package):
    """Imports inside functions count too. Those that only serve annotations do not."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        names = (f"{source}.{alias.name}" for alias in node.names)
        yield from (name if name in modules() else source for name in names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_below(child, package)


@cache
def imports():
    found = {}
    for name, path in modules().items():
        package = ".".join(path.relative_to(ROOT).parent.parts)
        found[name] = modules().keys() & imported_below(ast.parse(path.read_bytes()), package)
    return found


@pytest.mark.parametrize("package", ORDERS)
def test_each_part_imports_only_earlier_ones(package):
    order = ORDERS[package].split()
    inside = (name for name in modules() if name.startswith(f"{package}."))
    parts = {name: name.removeprefix(f"{package}.").partition(".")[0] for name in inside}
    assert set(parts.values()) == set(order), "give each part a place in ORDERS"
    backward = [
        f"{name} imports {other}"
        for name, part in parts.items()
        for other in sorted(imports()[name] & parts.keys())
        if order.index(parts[other]) > order.index(part)
    ]
    assert backward == []


def test_no_modules_import_each_other():
    TopologicalSorter(imports()).prepare()  # raises CycleError, which names the modules
