"""The abstract values, and what the analysis finds. Ordinary data is the empty set."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable
from enum import IntEnum, auto
from typing import Any, NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import Scope, ancestors
from tf1migrate.core.findings import Location

Callable_ = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Sort(IntEnum):  # an Enum is slow to hash, and every value is in sets
    NONE = auto()
    TEXT = auto()
    LIBRARY = auto()  # `at` is its dotted name
    MODULE = auto()  # `at` is its path
    FUNCTION = auto()  # `of` is the receiver, once it is bound
    STATIC = auto()
    CLASS_METHOD = auto()
    PROPERTY = auto()
    PARTIAL = auto()
    CLASS = auto()
    RECORD = auto()  # a class of named tuples; `of` has its fields
    INSTANCE = auto()
    SUPER = auto()
    LIST = auto()  # or a tuple, a set, a generator; `at` is where it is made
    DICT = auto()  # or a namespace

    TENSOR = auto()  # or a structure of tensors
    SINGLE = auto()  # one tensor or operation
    INITIALIZER = auto()  # of variables or tables
    INPUT = auto()  # a placeholder; `at` is its call
    SOURCE = auto()  # a tensor or a structure that depends on no variable, so that an input can replace it
    PIECE = auto()  # a part of that structure
    VARIABLE = auto()
    ITERATOR = auto()
    OBJECT = auto()  # any other that model code uses: an optimizer, a cell, a dataset, a scope
    MAKER = auto()  # an initializer or a regularizer: it holds no tensor, and makes one when called

    SESSION = auto()
    GRAPH = auto()  # `at` is its call, or None for the default one
    CONFIG = auto()
    SAVER = auto()
    WRITER = auto()
    PROFILE = auto()  # the options of a run, or what it collects
    SUPERVISOR = auto()
    HOOK = auto()  # or a Scaffold, or what creates a monitored Session
    LOADER = auto()  # a function that is given a Session, and restores variables


TENSORS = {Sort.TENSOR, Sort.SINGLE, Sort.INITIALIZER, Sort.INPUT, Sort.SOURCE, Sort.PIECE}
TRACED = {*TENSORS, Sort.ITERATOR, Sort.OBJECT}  # these belong to one trace
MODEL = {*TRACED, Sort.VARIABLE}
BOXES = {Sort.LIST, Sort.DICT}
HOLDERS = {*BOXES, Sort.INSTANCE}


class Value(NamedTuple):
    sort: Sort
    at: Any = None
    of: Any = None


Values = frozenset[Value]
NOTHING: Values = frozenset()
ANY, KEYS, RESULT = object(), object(), object()  # fields: at an unknown key, a dict's keys, what is returned


class Held(NamedTuple):
    """A local variable at one point of its function."""

    values: Values
    bindings: frozenset[ast.AST | None]  # None: unbound


UNBOUND = Held(NOTHING, frozenset([None]))


def one(sort: Sort, at: Any = None, of: Any = None) -> Values:
    return frozenset([Value(sort, at, of)])


def union(sets: Iterable[Iterable[Value]]) -> Values:
    return NOTHING.union(*sets)


def sorts(values: Iterable[Value]) -> set[Sort]:
    return {value.sort for value in values}


class Facts:
    def __init__(self, modules: Iterable[Module]) -> None:
        self.modules = {module.tree: module for module in modules}
        self.heap: dict[Hashable, dict[Hashable, Values]] = defaultdict(dict)  # by holder, scope or function
        self.values: dict[ast.AST, Values] = defaultdict(frozenset)  # of expressions and parameters
        self.callees: dict[ast.AST, set[Callable_]] = defaultdict(set)  # of calls, and of implicit ones
        self.callbacks: dict[ast.AST, set[Callable_]] = defaultdict(set)  # what a library's call is given
        self.parameters: dict[ast.AST, set[ast.arg]] = defaultdict(set)  # that an argument goes to
        self.reaching: dict[ast.AST, set[ast.AST]] = defaultdict(set)  # the bindings that a read may see
        self.bound: dict[ast.stmt, dict[tuple[Scope, str], Held]] = {}  # the locals before each statement
        self.exported: set[tuple[Scope, str]] = set()  # the variables that another module reads
        self.read_keys: set[Value] = set()  # the dicts whose keys some code gets out again
        self.key_sites: dict[Value, set[ast.AST]] = defaultdict(set)  # where a dict's keys are written

    def module_of(self, node: ast.AST) -> Module:
        *_, root = node, *ancestors(node)
        assert isinstance(root, ast.Module)
        return self.modules[root]

    def location(self, node: ast.AST) -> Location:
        module = self.module_of(node)
        placed = (n for n in (node, *ancestors(node)) if hasattr(n, "lineno"))
        return next(map(module.location, placed), Location(module.path))

    def bindings_at(self, statement: ast.stmt, scope: Scope, name: str) -> frozenset[ast.AST | None]:
        return self.bound.get(statement, {}).get((scope, name), UNBOUND).bindings

    def sorts(self, node: ast.AST | None) -> set[Sort]:
        return sorts(self.values.get(node, NOTHING)) if node else set()

    def libraries(self, node: ast.AST) -> list[str]:
        """The dotted names that an expression may stand for."""
        return sorted(value.at for value in self.values.get(node, NOTHING) if value.sort is Sort.LIBRARY)

    def calls_to(self, function: ast.AST | None) -> list[ast.AST]:
        return [call for call, callees in self.callees.items() if function in callees]

    def arguments_for(self, parameter: ast.arg) -> list[ast.AST]:
        return [argument for argument, takers in self.parameters.items() if parameter in takers]

    def reads_of(self, binding: ast.AST) -> list[ast.AST]:
        return [read for read, bindings in self.reaching.items() if binding in bindings]

    def with_callees(self, functions: Iterable[ast.AST]) -> set[ast.AST]:
        """These, and all the functions that they call or hand to a library, at any depth."""
        found = set(functions)
        pending = list(found)
        while pending:
            for node in ast.walk(pending.pop()):
                fresh = {*self.callees.get(node, ()), *self.callbacks.get(node, ())} - found
                found |= fresh
                pending += fresh
        return found

    def within(self, values: Iterable[Value], holders: set[Sort] = BOXES) -> set[Value]:
        """These, and all that the holders among them hold, at any depth."""
        found = set(values)
        pending = list(found)
        while pending:
            value = pending.pop()
            if value.sort in holders:
                fresh = union(self.heap.get(value, {}).values()) - found
                found |= fresh
                pending += fresh
        return found

    def holds(self, node: ast.AST | None, wanted: set[Sort], holders: set[Sort] = BOXES) -> bool:
        values = self.values.get(node, NOTHING) if node else NOTHING
        return not wanted.isdisjoint(sorts(self.within(values, holders)))
