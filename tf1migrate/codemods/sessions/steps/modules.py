"""The `__call__` of a function that has become a `tf.Module`, and the body of one that stays pure."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import Frame, Node
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.steps.deferred import DeferredWriter
from tf1migrate.codemods.sessions.syntax import blocks_of
from tf1migrate.codemods.sessions.templates import Lines, commented


class LayerWriter(DeferredWriter):
    """Writes all that a layer-like function computes, for all of its callers at once."""

    def __init__(self, shared: Shared, function: ast.FunctionDef) -> None:
        super().__init__(shared)
        self.function = function
        self.deadline = max((run.time for run in shared.trace.runs), default=0)

    def is_own(self, frame: Frame) -> bool:
        return frame.node is self.function

    def is_method(self) -> bool:
        return True

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return [
            s for s in super().evaluations(expression) if not self.shared.is_in_twin(s.frame)
        ] or super().evaluations(expression)

    def nodes(self, expression: ast.AST) -> list[Node]:
        return [n for n in super().nodes(expression) if not self.shared.is_in_twin(n.step.frame)]

    def local(self, frame: Frame, name: str) -> str:
        is_given = self.is_own(frame) and name in signatures.parameters_of(self.shared, self.function)
        is_rebound = len(frame.module.index.scopes[frame.node].bindings.get(name, ())) > 1
        if is_given and not is_rebound and (self.function, name) not in self.shared.built_with:
            self.shared.called_with.add((self.function, name))
            return name
        if is_given:
            self.shared.built_with.add((self.function, name))
        return super().local(frame, name)

    def tape(self, near: ast.AST) -> str:
        return signatures.TAPE

    def computed(self, node: Node, near: ast.AST) -> str:
        frames = self.units.contexts[self.function]
        if any(node in self.units.free_reads.get(frame, ()) for frame in frames):
            return self.shared.key_of(node)
        own = (b for b in self.shared.bindings_of[node] if b.value is node and b.owner in frames)
        steady = (
            b.name
            for b in own
            if all(o.value is node or o.time < b.time for o in b.owner.history if o.name == b.name)
        )
        if name := next(steady, None):
            return name
        source = self.shared.expression_of(node, lambda frame: frame in frames)
        if source is None or near is source:
            return super().computed(node, near)
        return self.text(source)

    def per_run_read(self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]) -> str | None:
        if all(s.binding and s.binding.owner in self.units.contexts[self.function] for s in evaluations):
            assert isinstance(expression, ast.Name)
            if expression.id in signatures.parameters_of(self.shared, self.function):
                self.shared.called_with.add((self.function, expression.id))
                if (self.function, expression.id) in self.shared.built_with:
                    raise Obstacle.VARIABLE_CREATION.at(
                        evaluations[0].step,
                        f"`{expression.id}` is used both to make variables and at each step",
                    )
            return None
        return agreed(
            (self.reach(s.value, s.frame, s.time, expression) for s in evaluations),
            evaluations[0].step,
            "the value",
        )

    def without_value(self, statement: ast.Assign | ast.Expr) -> str:
        targets = getattr(statement, "targets", [])
        return f"{' = '.join(map(ast.unparse, targets))} = None" if targets else ""

    def call_body(self) -> Lines:
        """Without the `return` of an operation, which has no value."""
        lines = self.body(self.function.body)
        match self.shared.copies.tree("\n".join(lines)).body[-2:]:
            case [ast.Assign([ast.Name(name)], ast.Constant(None)), ast.Return(ast.Name(returned))]:
                return (
                    [line for line in lines[:-1] if line != f"{name} = None"] if name == returned else lines
                )
            case [*_, ast.Return(ast.Constant(None))]:
                return lines[:-1]
        return lines

    def body(self, block: list[ast.stmt]) -> Lines:
        lines: Lines = []
        for statement in block:
            if any(
                node.op == Op.CLOSE
                for step in self.shared.trace.steps.get(statement, ())
                for node in step.nodes
            ):
                continue
            if statement in self.shared.placement.moved or isinstance(statement, ast.Return):
                own = self.moved_statement(statement)
                lines += commented(statement, [*self.forward, *own])
                self.forward = []
            elif not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                bodies = [self.body(inner) for inner in blocks_of(statement)]
                if any(bodies):
                    lines += bodies[0] if self.is_transparent(statement) else self.compound(statement, bodies)
        return lines
