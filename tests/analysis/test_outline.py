"""A tree whose bodies are parsed late is the tree that a whole parse gives."""

import argparse
import ast
import dataclasses
import inspect
import typing
from pathlib import Path

import pytest

from tf1migrate.analysis import outline
from tf1migrate.analysis.module import Module

FILLER = "    a = 1\n    b = [c for c in range(a)]\n    def inner(d):\n        return lambda: a + d\n"
AWKWARD = {
    "ends in a semicolon": f"def f(a):\n{FILLER}    return b;\nx = 1\n",
    "ends in a comment": f"def f():\n{FILLER}    return b  # why\n    # more\nx = 1\n",
    "ends in a wide letter": f"def f():\n{FILLER}    return 'é漢'\n",
    "ends in column one": f"def f():\n{FILLER}    return (\n)\n",
    "ends in a long string": f'def f():\n{FILLER}    return """\ntext\n"""\n',
    "has no last newline": f"def f():\n{FILLER}    return b",
    "starts with brackets": f"def f():\n    (x\n     ).y()\n{FILLER}",
    "has tabs": f"def f():\n{FILLER}    return b\n".replace("    ", "\t"),
    "has a form feed": f"def f():\n\f{FILLER}    return b\n",
    "has a long f-string": f'def f():\n{FILLER}    return f"""{{a}}\n{{b!r:>{{a}}}}"""\n',
    "yields and imports": f"def f():\n{FILLER}    import os.path as p\n    yield from p\n",
    "has a lambda in its signature": f"@g(lambda: 1)\ndef f(h=lambda i: i) -> [j for j in k]:\n{FILLER * 2}",
    "is in a nested class": "class A:\n class B:\n  def f(self):\n" + FILLER * 2 + "  x = 1\n",
}
KEPT_WHOLE = {
    "binds a global": f"def f():\n    global x\n{FILLER}    x = 1\n",
    "holds one that does": f"def f():\n{FILLER}    def g():\n        global x\n        x = 1\n",
    "starts with a decorator": f"def f():\n    @g\n    def h(): pass\n{FILLER}",
    "starts on the line of its def": "def f(): return [\n1,\n2,\n3,\n4,\n]\n",
    "starts after a backslash": "def f(): \\\n    return [\n1,\n2,\n3,\n4,\n]\n",
    "is short": "def f():\n    return 1\n",
}
SOURCES = AWKWARD | {module.__name__: inspect.getsource(module) for module in (argparse, dataclasses, typing)}


def whole_and_outlined(text):
    whole, outlined = Module(Path("a.py"), text), Module(Path("a.py"), text)
    outlined.bodies = list(outline.separable_bodies(whole.index, whole.line))
    return whole, outlined


def described(nodes):
    numbers = {node: number for number, node in enumerate(nodes)}

    def plain(value):
        if isinstance(value, list):
            return [*map(plain, value)]
        return numbers.get(value, type(value)) if isinstance(value, ast.AST) else value

    return [
        (type(node), [plain(getattr(node, name)) for name in (*node._fields, *node._attributes, "parent")])
        for node in nodes
    ]


def scope_described(scope):
    places = {
        name: [(node.lineno, node.col_offset) for node in some] for name, some in scope.bindings.items()
    }
    return places, scope.outer and (type(scope.outer.node), getattr(scope.outer.node, "lineno", 0))


@pytest.mark.parametrize("name", SOURCES)
def test_a_filled_outline_is_the_whole_tree(name):
    whole, outlined = whole_and_outlined(SOURCES[name])
    tree = outlined.tree
    assert outlined.bodies and outlined.nodes[0] is tree
    assert described(outlined.nodes) == described(whole.nodes)


@pytest.mark.parametrize("name", SOURCES)
def test_an_outline_has_the_same_scopes(name):
    whole, outlined = whole_and_outlined(SOURCES[name])
    for known, late in zip(ast.walk(whole.tree), ast.walk(outlined.tree), strict=True):
        if known in whole.index.scopes:
            assert outlined.scope(late).node is late
            assert scope_described(outlined.scope(late)) == scope_described(whole.scope(known))
    assert not outlined.is_indexed


@pytest.mark.parametrize("name", KEPT_WHOLE)
def test_a_body_that_cannot_stand_alone_is_parsed_with_the_rest(name):
    assert not whole_and_outlined(KEPT_WHOLE[name])[1].bodies


def test_only_a_body_that_is_read_is_parsed(monkeypatch):
    parsed = []
    monkeypatch.setattr(outline, "parse", lambda text: parsed.append(text) or ast.parse(text))
    _, module = whole_and_outlined(f"def f():\n{FILLER}    first()\ndef g():\n{FILLER}    second()\n")
    function = module.tree.body[1]
    assert module.source(function.body[-1]) == "second()"
    assert module.scope(function).bindings.keys() == {"a", "b", "inner"}
    assert ["second" in text for text in parsed] == [False, True]
    assert not any("first" in text for text in parsed)
