"""Compact trees say what the parser's do, and scopes are found as the compiler finds them."""

import argparse
import ast
import dataclasses
import inspect
import symtable
import typing
from pathlib import Path

import pytest

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.nodes import last_below

RARE_SYNTAX = """
async def f(a, /, b: int = c, *d: e, g=lambda h=i: h + j, **k) -> l:
    global m
    async with n as o, p:
        m = {**q, r: [s async for s in t if u for v in s]}
    match a:
        case {"x": None, **rest} | [1, *rest] | K(z=True, y=rest):
            return f"{w!r:>{x}}", [(y := 1) for _ in [z for z in z]], {a: b for a in b}
@decorate(lambda: last)
class K(base, metaclass=lambda: meta):
    field: int = 0
"""
SOURCES = {module.__name__: inspect.getsource(module) for module in (argparse, dataclasses, typing)}
SOURCES["rare"] = RARE_SYNTAX
_SHARED = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


def below(node):
    children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, _SHARED))
    return [node, *(found for child in children for found in below(child))]


def described(node):
    values = [getattr(node, name) for name in (*node._fields, *node._attributes)]
    return type(node).__name__, [value for value in values if not isinstance(value, ast.AST | list)]


@pytest.mark.parametrize("name", SOURCES)
def test_a_compact_tree_is_the_parsers(name):
    nodes = Module(Path("a.py"), SOURCES[name]).nodes
    assert nodes == below(nodes[0])
    assert list(map(described, nodes)) == list(map(described, below(ast.parse(SOURCES[name]))))
    assert all(node in ast.iter_child_nodes(node.parent) for node in nodes[1:])
    assert all(last_below(node) is below(node)[-1] for node in nodes)


def test_each_name_is_read_in_the_scope_that_evaluates_it():
    index = Module(Path("a.py"), RARE_SYNTAX).index
    homes = {name: [type(scope.node).__name__ for _, scope in reads] for name, reads in index.reads.items()}
    assert {name for name in homes if homes[name] == ["Module"]} == {*"ceil", "decorate", "base"}
    assert {name for name in homes if homes[name] == ["Lambda"]} == {"h", "j", "last", "meta"}
    assert homes["t"] == ["AsyncFunctionDef"]
    assert homes["u"] == ["ListComp"]
    assert homes["z"] == ["ListComp", "AsyncFunctionDef"]
    [function] = symtable.symtable(RARE_SYNTAX, "a.py", "exec").lookup("f").get_namespaces()
    own = index.scopes[index.top.bindings["f"][0]].bindings
    assert {*"abdgkoy", "rest"} == own.keys() <= set(function.get_locals())
