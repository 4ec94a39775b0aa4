"""The record of one interpretation: all that the rules know about a program."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tf1migrate.analysis.interpreter.values import Binding, Control, Frame, Instance, Node, Step, Value
from tf1migrate.analysis.module import Module


class Evaluation(NamedTuple):
    """One evaluation of an expression."""

    value: Value
    frame: Frame
    step: Step
    time: int
    binding: Binding | None  # what a name or an attribute read


@dataclass(eq=False, repr=False)
class Run:
    """`session.run`, `tensor.eval` or `operation.run`."""

    call: ast.Call
    step: Step
    time: int
    session: Node
    fetches: Value
    fetches_node: ast.expr
    feeds: Value | None
    feeds_node: ast.expr | None
    result: Value


@dataclass(eq=False, repr=False)
class Escape:
    """Something that the interpreter cannot follow. A rewrite that needs the whole graph must give up."""

    step: Step
    reason: str
    nodes: tuple[Node, ...] = ()  # the values that got away, if that is what happened


@dataclass
class Trace:
    entry: Module
    nodes: list[Node] = field(default_factory=list)  # in the order they were made
    runs: list[Run] = field(default_factory=list)
    escapes: list[Escape] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    steps: dict[ast.stmt, list[Step]] = field(default_factory=lambda: defaultdict(list))
    evaluations: dict[ast.AST, list[Evaluation]] = field(default_factory=lambda: defaultdict(list))
    pruned: dict[ast.If | ast.IfExp, Frame] = field(default_factory=dict)  # a known test left a branch out
    untaken: set[Control] = field(default_factory=set)  # such a branch, if it was forced all the same
    name_reads: list[tuple[ast.Attribute, Step]] = field(default_factory=list)  # `variable.name`
    field_writes: list[tuple[str, Step]] = field(default_factory=list)  # on objects that are not followed
    comparisons: list[tuple[ast.Compare, Step, bool]] = field(default_factory=list)  # on tensors; traced?
    keys: list[tuple[ast.expr, Step, Node]] = field(default_factory=list)  # graph values as dict keys
    probes_start: int = 0  # from this time on, the calls were made up to reach code that nothing calls
    complete: bool = True  # False if the program is past the limit on effort
    too_deep: bool = False  # a call was left out, past the limit on nesting
    recursive: set[ast.AST] = field(default_factory=set)  # functions whose deeper calls were left out

    @property
    def has_gaps(self) -> bool:
        """Whether any limit left out code that the program may run."""
        return not self.complete or self.too_deep or bool(self.recursive)

    def values(self, expression: ast.AST) -> list[Value]:
        return [evaluation.value for evaluation in self.evaluations.get(expression, ())]
