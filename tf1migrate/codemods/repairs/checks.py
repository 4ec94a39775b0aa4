"""A check looks at one evaluation of a call, and says what it would do about it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, Unknown, Value, ValueKind, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule


class NoRepair(Enum):
    SOUND = auto()  # as far as can be seen, it works as it is
    UNKNOWN = auto()  # more knowledge, such as a caller's, might show a fault
    INDIFFERENT = auto()  # it works with the repair and without it


@dataclass(eq=False)
class TracedProgram:
    project: Project
    options: Options
    trace: Trace

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        """The nodes that each dataset is given to."""
        found = defaultdict(list)
        for node in self.trace.nodes:
            if node.op != Op.COMPONENT and node.value_kind is not ValueKind.SHAPE:
                for given in nodes_in(*node.arguments.values()):
                    if given.value_kind is ValueKind.DATASET:
                        found[given].append(node)
        return found

    @cached_property
    def parameters(self) -> set[Value]:
        bindings = (binding for frame in self.trace.frames for binding in frame.history if not binding.steps)
        return {binding.value for binding in bindings if isinstance(binding.value, Unknown)}

    def may_learn(self, *values: Value) -> NoRepair:
        """UNKNOWN if one of these is a parameter that a caller could say more about."""
        roots = (root for value in values if isinstance(value, Unknown) for root in (value, *value.sources))
        return NoRepair.SOUND if self.parameters.isdisjoint(roots) else NoRepair.UNKNOWN

    def downstream(self, dataset: Node) -> list[Node]:
        found = [dataset]
        for node in found:
            found += [user for user in self.users[node] if user not in found]
        return found[1:]


@dataclass
class CheckedCall:
    program: TracedProgram
    node: Node

    @property
    def maker(self) -> Node:
        """The node whose call holds the arguments: for `apply(f(...))`, that of `f`."""
        maker: Node = self.node.facts.get("applied", self.node)
        return maker

    @property
    def call(self) -> ast.Call:
        assert isinstance(self.maker.expression, ast.Call)
        return self.maker.expression

    @property
    def module(self) -> Module:
        return self.maker.frame.module

    @property
    def is_tf1(self) -> bool:
        return is_tf1(self.program.project, self.module)

    def plan(
        self, rule: Rule, level: Level, message: str, edits: Iterable[Edit] = (), cause: Node | None = None
    ) -> Plan:
        why = place_of(cause.frame.module, cause.expression) if cause else None
        finding = rule.finding(level, place_of(self.module, self.call), message, why)
        return Plan(rule.name, {self.module.path: list(edits)}, [finding])


Verdict = Plan | NoRepair
Check = Callable[[CheckedCall], Verdict]
CHECKS: dict[str, list[Check]] = defaultdict(list)


def checks(*ops: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        for op in ops:
            CHECKS[op].append(check)
        return check

    return register


def place_of(module: Module, expression: ast.AST) -> Location:
    """In a chain of methods, a call stands where its method's name does."""
    method = getattr(expression, "func", None)
    if not (isinstance(method, ast.Attribute) and method.end_lineno != method.lineno):
        return module.location(expression)
    return module.location_of_name(method)
