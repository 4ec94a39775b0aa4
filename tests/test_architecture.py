"""Imports go one way, in the orders that docs/architecture.md gives. Rules leave text to `cst/`."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tf1migrate
from tf1migrate.analysis.interpreter.facts import NodeFacts
from tf1migrate.catalog.symbols import canonical, is_new, lookup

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
        obstacles refusals rules syntax templates facts plan paths writer checks steps translators runs
        lift_plan emit precheck tracing lift stage
    """,
}

OFFSETS = {"span", "offset", "line_starts", "line_of", "col_offset", "end_col_offset", "indent_of"}
# What these edit is not Python 3, so libcst cannot.
EDIT_TEXT = {
    "codemods.project.python2.syntax",
    "codemods.project.requirement_lines",
    "codemods.project.requirements",
}
# These make a message and an identifier.
WORDS = {
    "codemods.calls.call: re.sub('^tensorflow', 'tf', old)",
    r"codemods.sessions.plan.names: re.sub('\\W+', '_', text)",
}


@cache
def modules():
    paths = sorted((ROOT / "tf1migrate").rglob("*.py"))
    return {".".join(p.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): p for p in paths}


@cache
def tree_of(path):
    return ast.parse(path.read_bytes())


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
        found[name] = modules().keys() & imported_below(tree_of(path), package)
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


def nodes_under(*folders):
    for name, path in modules().items():
        if name.startswith(tuple(f"tf1migrate.{folder}." for folder in folders)):
            yield from ((name.removeprefix("tf1migrate."), node) for node in ast.walk(tree_of(path)))


def word_of(node):
    return getattr(node, "attr", None) or getattr(node, "id", None)


def makes_splices(node):
    if isinstance(node, ast.ImportFrom) and node.module == "tf1migrate.core.splices":
        return any(alias.name != "Splice" for alias in node.names)  # a plan's type names it
    return isinstance(node, ast.Call) and word_of(node.func) == "Splice"


def test_rules_know_nothing_of_offsets():
    found = {
        name for name, node in nodes_under("codemods") if word_of(node) in OFFSETS or makes_splices(node)
    }
    assert found == EDIT_TEXT


def test_rules_rewrite_no_code_as_text():
    found = {
        f"{name}: {ast.unparse(node)}"
        for name, node in nodes_under("codemods")
        if isinstance(node, ast.Call) and word_of(node.func) in ("sub", "subn") and name not in EDIT_TEXT
    }
    assert found <= WORDS


def test_only_declared_facts_are_asked_for():
    """mypy checks a TypedDict's subscripts, but not the key of `get` or `in`."""
    keys = []
    for _, node in nodes_under("analysis", "codemods"):
        if isinstance(node, ast.Compare) and word_of(node.comparators[0]) == "facts":
            keys.append(node.left)
        elif isinstance(node, ast.Call) and word_of(node.func) == "get":
            keys += node.args[:1] if word_of(getattr(node.func, "value", None)) == "facts" else []
    asked = {key.value for key in keys if isinstance(key, ast.Constant)}
    assert asked and asked - NodeFacts.__optional_keys__ == set()


def test_an_op_is_compared_with_text_only_if_that_names_some_api():
    """mypy takes any string for an `ApiName`."""
    tests = (n for _, n in nodes_under("analysis", "codemods") if isinstance(n, ast.Compare))
    others = (other for test in tests if word_of(test.left) == "op" for other in test.comparators)
    items = (item for other in others for item in getattr(other, "elts", [other]))
    texts = {item.value for item in items if isinstance(item, ast.Constant)}
    names = {text for text in texts if not text.startswith((".", "dataset.", "operator.", "builtins."))}
    assert names and {name for name in names if canonical(name) != name or not is_known(name)} == set()


def is_known(name):
    return lookup(name) or is_new(name)
