"""What the code that stays has to keep for the steps: hoisted expressions, and locals that go on `self`."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from tf1migrate.analysis.interpreter.values import Frame, Node, Value
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.names import Names
from tf1migrate.codemods.sessions.plan.placement import Placement
from tf1migrate.codemods.sessions.syntax import tree_of
from tf1migrate.source.syntax import is_elif

_REPEATING = (ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)


@dataclass(frozen=True, eq=False)
class Hoist:
    """Part of a moved statement that is still evaluated once, where the statement stood."""

    name: str
    expression: ast.expr
    holds: list[tuple[Frame, Value]]  # each time that it is evaluated
    is_resource: bool  # it keeps the layer, metric or iterator that the expression makes, not its value

    @property
    def statement(self) -> ast.stmt:
        return statement_of(self.expression)

    @property
    def resources(self) -> list[Node]:
        return [value for _, value in self.holds if self.is_resource and isinstance(value, Node)]


class Kept:
    def __init__(self, placement: Placement, names: Names, modules: Mapping[ast.AST, Module]) -> None:
        self._placement, self._names, self._modules = placement, names, modules
        self.hoists: dict[ast.AST, Hoist] = {}
        self.fields: dict[tuple[ast.AST, str], str] = {}  # (method, local) to its attribute on `self`

    def hoist(
        self,
        expression: ast.expr,
        stem: str,
        holds: list[tuple[Frame, Value]],
        is_resource: bool = False,
        vacated: bool = False,
    ) -> Hoist:
        if expression not in self.hoists:
            if not self._can_hoist(expression, is_resource):
                raise Obstacle.VARIABLE_CREATION.at(
                    self._modules[tree_of(expression)].location(expression),
                    "this must be evaluated once, but stands in code that runs with each step",
                )
            name = self._names.fresh(expression, stem, expression, vacated)
            self.hoists[expression] = Hoist(name, expression, holds, is_resource)
        return self.hoists[expression]

    def _can_hoist(self, expression: ast.expr, is_resource: bool) -> bool:
        statement, around = statement_of(expression), list(ancestors(expression))
        is_harmless = is_resource or isinstance(expression, ast.Name)
        guards = _REPEATING if is_harmless else (*_REPEATING, ast.IfExp)
        is_guarded = any(isinstance(above, guards) for above in around[: around.index(statement)])
        is_in_inner_function = any(above in self._placement.moved for above in ancestors(statement))
        is_steered = self._placement.is_steered(statement) and not isinstance(statement, ast.For)
        return not (is_guarded or is_elif(statement) or is_in_inner_function or is_steered)

    def field(self, method: ast.AST, name: str) -> str:
        """Keep a local of a method on `self`; return the attribute's name."""
        if (method, name) not in self.fields:
            index = self._modules[tree_of(method)].index
            classes = (scope for scope in index.scopes.values() if isinstance(scope.node, ast.ClassDef))
            taken = {*index.attributes, *self.fields.values()} - {"shape"}
            taken.update(member for scope in classes for member in scope.bindings)
            is_new = name in self._names.given(method)
            spellings = (name + "_" * length for length in count())
            self.fields[method, name] = next(n for n in spellings if is_new or n not in taken)
        return self.fields[method, name]

    def is_renamed(self, method: ast.AST, name: str) -> bool:
        """Whether a local that is kept on `self` is written as `self.name` throughout."""
        bindings = self._modules[tree_of(method)].index.scopes[method].bindings.get(name, ())
        return all(isinstance(b, ast.Name) and isinstance(statement_of(b), ast.Assign) for b in bindings)

    def spelling(self, frame: Frame, name: str) -> str:
        """How the code that stays writes a variable of a frame."""
        attribute = self.fields.get((frame.node, name))
        is_renamed = attribute and self.is_renamed(frame.node, name)
        return f"{self_in(frame.node)}.{attribute}" if is_renamed else name


def self_in(method: ast.AST) -> str:
    """A method's own word for its object."""
    assert isinstance(method, ast.FunctionDef)
    return [*method.args.posonlyargs, *method.args.args][0].arg
