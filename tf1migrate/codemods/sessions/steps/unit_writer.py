"""Write code as one unit sees it during one run: which steps are its own, and which names are free."""

from __future__ import annotations

import ast
from functools import cache
from itertools import count

from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Instance,
    Node,
    Step,
    Value,
)
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import Unit
from tf1migrate.codemods.sessions.plan.kept import self_in
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import Request
from tf1migrate.codemods.sessions.steps.items import TAPE
from tf1migrate.codemods.sessions.syntax import contains
from tf1migrate.codemods.sessions.writer import Writer


class UnitWriter(Writer):
    def __init__(self, program: TracedProgram, unit: Unit, request: Request) -> None:
        super().__init__(program, adds_fields=True)
        self.unit, self.request, self.deadline = unit, request, request.time
        self.steps_of = cache(self._steps_of)
        self._evaluations: dict[ast.AST, list[Evaluation]] = {}
        self.inputs: dict[Node, str] = {}  # parameters
        self._names: dict[object, str] = {}
        frames = request.step.frame.callers() if request.step else ()
        callers = [request.step, *(frame.caller for frame in frames)]
        self.site = (
            next((step.statement for step in callers if step and step.frame is unit.home), None)
            if not unit.is_class
            else None
        )

    def is_own(self, frame: Frame) -> bool:
        """Whether the new function holds this frame's moved statements."""
        return frame in self.unit.frames

    def holds(self, node: Node) -> bool:
        """Whether a node is made by this unit's own statements."""
        return self.units.of(node.step.frame) is self.unit

    def local(self, frame: Frame, name: str) -> str:
        if not (self.unit.is_class and self.is_own(frame)):
            return self.program.kept.spelling(frame, name)
        return "self" if name == self_in(frame.node) else f"self.{self.program.kept.field(frame.node, name)}"

    def is_outside(self, compound: ast.stmt) -> bool:
        """Whether the new function stands inside this loop or branch, and so holds no copy of it."""
        return self.site is not None and contains(compound, self.site)

    def build_loops(self, statement: ast.stmt, include_own: bool) -> list[ast.stmt]:
        """The loops around a statement that the new function holds a copy of, innermost first."""
        loops: list[ast.stmt] = []
        for above in (statement, *ancestors(statement))[0 if include_own else 1 :]:
            if isinstance(above, ast.FunctionDef):
                break
            if isinstance(above, ast.For | ast.While) and not self.is_outside(above):
                loops.append(above)
        return loops

    def is_needed(self, node: Node) -> bool:
        return node in self.request.needed

    def _steps_of(self, statement: ast.stmt) -> list[Step]:
        steps = [
            s
            for s in self.program.trace.steps.get(statement, ())
            if self.is_own(s.frame) and s.time <= self.deadline
        ]
        is_rebuilt = any(
            isinstance(a, ast.For | ast.While) and self.is_outside(a) for a in ancestors(statement)
        )
        return steps[-1:] if is_rebuilt and not self.build_loops(statement, include_own=False) else steps

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        if expression not in self._evaluations:
            own = [
                s for s in super().evaluations(expression) if self.is_own(self.units.lexical_frame(s.frame))
            ]
            steps = self.steps_of(statement_of(expression)) if own else []
            self._evaluations[expression] = [s for s in own if s.step in steps] or own
        return self._evaluations[expression]

    def nodes(self, expression: ast.AST) -> list[Node]:
        steps = {s.step for s in self.evaluations(expression)}
        return [node for node in super().nodes(expression) if node.step in steps]

    def find(self, value: Value, frame: Frame, time: int) -> str | None:
        frame = frame if self.is_own(self.units.lexical_frame(frame)) else self.unit.frames[-1]
        others = tuple(other for other in self.unit.frames if other is not frame)
        return self.paths.to(value, self.units.lexical_frame(frame), self.deadline, others)

    def viewer(self, near: ast.AST) -> Frame:
        return self.unit.frames[-1]

    def name(self, key: object, stem: str, meaning: Value | None = None) -> str:
        """A name for something new that no other variable of the slice has."""
        if key not in self._names:
            frames, index = self.unit.frames, self.unit.frames[0].module.index
            bound = [b for space in self.unit.namespaces for b in space.history]
            taken = {
                b.name
                for b in bound
                if b.value is not meaning
                and (isinstance(b.owner, Frame) or self.staging.is_gone(b.value))
                and b.time <= self.deadline
            }
            if isinstance(key, tuple):  # a field, which the field's own bindings do not stand in the way of
                taken = {
                    b.name
                    for b in bound
                    if isinstance(b.owner, Frame)
                    and self.staging.is_gone(b.value)
                    and not any(o.name == b.name and o.value is b.value for o in self.unit.home.history)
                }
            taken |= {*self._names.values(), "self", TAPE}

            def is_free(name: str) -> bool:
                owners = (
                    scope.owner(name)
                    for node, scope in index.reads.get(name, ())
                    if any(contains(f.node, node) for f in frames) and not self.staging.is_gone_at(node)
                )
                return name not in taken and not any(
                    owner is None or owner.node not in [f.node for f in frames] for owner in owners
                )

            self._names[key] = next(filter(is_free, (f"{stem}_{n}" if n > 1 else stem for n in count(1))))
        return self._names[key]

    def parameter(self, node: Node) -> str:
        if node not in self.inputs:
            own = next(
                (
                    b
                    for b in self.program.names.bindings_of[node]
                    if b.value is node and b.owner in self.unit.namespaces
                ),
                None,
            )
            is_bound_here = own and self.holds(node) and node.step in own.steps
            self.inputs[node] = (
                self.spelling(own)
                if own and is_bound_here
                else self.name(node, self.program.names.key_of(node), node)
            )
        return self.inputs[node]

    def spelling(self, binding: Binding) -> str:
        return (
            self.name((binding.owner, binding.name), binding.name)
            if isinstance(binding.owner, Instance)
            else binding.name
        )

    def target(self, expression: ast.Name | ast.Attribute) -> str | None:
        if isinstance(expression, ast.Name):
            return None
        if any(
            value is not self.unit.home for value in [s.value for s in self.evaluations(expression.value)]
        ):
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(expression), "a tensor is stored on another object"
            )
        return self.name((self.unit.home, expression.attr), expression.attr)
