"""A flow: the variables that hold one element of a dataset, and the statements that wait to join it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.streams.draft import Draft
from tf1migrate.codemods.streams.forms import Element, Form
from tf1migrate.core.imports import TF

_LONGEST_LINE = 80


@dataclass
class Opening:
    """An expression that stands for one element of a dataset."""

    expression: ast.expr
    dataset: Callable[[], str]
    form: Form
    noun: str = "example"  # names the map function
    target: ast.expr | None = None  # the only one of the statement's targets that is still needed
    variable: str | None = None  # that already holds the dataset, and may be assigned again
    stays_a_list: bool = False


@dataclass
class Sink:
    """Where elements end: a batch, a call of a function that batches them, or a `return`."""

    node: ast.AST
    carriers: list[ast.expr]  # its parts that hold the element
    element: Callable[[], Element]
    finish: Callable[[Chain], None]
    parallel_calls: str = ""
    without_flow: Callable[[], str] | None = None  # the dataset, if the tensors are constant
    allows_single: bool = True  # another branch may go on with single elements


@dataclass(frozen=True)
class Chain:
    """What a sink continues: code for a dataset, and a variable that is free to hold the result."""

    code: str
    variable: Callable[[], str]

    def in_variable(self, draft: Draft, place: ast.AST, steps: str = "") -> str:
        """Assign it, with more steps, before the statement at `place`; returns the variable."""
        if not steps and self.code.isidentifier():
            return self.code
        name, code = self.variable(), self.code
        if len((code + steps).replace(TF, "tf")) > _LONGEST_LINE and steps and "(" in code:
            code = f"{code}\n{name} = {name}"
        draft.put_before(statement_of(place), f"{name} = {code}{steps}")
        return name


@dataclass(frozen=True)
class Input:
    dataset: str
    parameters: tuple[str, ...]  # of a function that maps it
    is_spread: bool
    is_own: bool = True  # `dataset` is a variable that may be assigned again

    def is_same_as(self, element: Element) -> bool:
        if self.parameters[0].startswith("*"):
            name = self.parameters[0][1:]
            return element.code in (name, f"tuple({name})")
        return element.code == Element.of(list(self.parameters), self.is_spread).code


@dataclass(eq=False)
class Flow:
    inputs: list[Input]
    held: set[str]
    start: ast.AST
    noun: str = "example"
    pending: list[ast.stmt] = field(default_factory=list)
    has_ended: bool = False  # on some other path, so it may go unused on this one

    def copy(self) -> Flow:
        return replace(self, inputs=list(self.inputs), held=set(self.held), pending=list(self.pending))
