"""Write code that used to run once, while the graph was built, so that it can run at each step."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Node,
)
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind, is_named
from tf1migrate.codemods.sessions.plan.hoisting import hoist_value, is_lasting
from tf1migrate.codemods.sessions.plan.kept import Hoist
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.steps.staleness import changed_read, changes
from tf1migrate.codemods.sessions.steps.unit_writer import UnitWriter
from tf1migrate.codemods.sessions.syntax import blocks_of, contains
from tf1migrate.codemods.sessions.templates import Lines, clause
from tf1migrate.codemods.sessions.writer import NOTHING
from tf1migrate.source.syntax import is_elif

_KEPT_BLOCKS = ("device",)


class DeferredWriter(UnitWriter):
    """Names that the code reads must still mean what they did; where they may not, a copy is kept."""

    def per_run_read(self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]) -> str | None:
        raise NotImplementedError

    def special(self, expression: ast.expr) -> str | None:
        hoist = self.program.kept.hoists.get(expression)
        if hoist and not hoist.is_resource:
            return self.kept(hoist)
        if isinstance(expression, ast.Name | ast.Attribute) and not isinstance(expression.ctx, ast.Load):
            return self.target(expression)
        is_reuse = any(node.op == Op.REUSE for node in self.nodes(expression))
        is_repeatable = is_reuse or self.program.purity.of_expression(expression)
        if not is_repeatable and is_lasting(self.program, expression):
            return self.kept(hoist_value(self.program, expression))
        if (text := self.translated(expression)) is not None:
            return text
        if isinstance(expression, ast.Call) and expression in self.staging.called_at:
            return self._helper_call(expression)
        if isinstance(expression, ast.Name | ast.Attribute):
            return self._read(expression)
        return self.identity_form(expression)

    def kept(self, hoist: Hoist) -> str:
        if self.build_loops(hoist.statement, include_own=False):
            raise Obstacle.VARIABLE_CREATION.at(
                self.program.at(hoist.expression),
                "each pass of a loop makes this anew, and a step needs them all",
            )
        frame = (self.evaluations(hoist.expression) or self.program.evaluations(hoist.expression))[0].frame
        return self.local(self.units.lexical_frame(frame), hoist.name)

    def _helper_call(self, call: ast.Call) -> str | None:
        called = self.staging.called_at[call]
        steps = {evaluation.step for evaluation in self.evaluations(call)}
        frames = [frame for frame in called if frame.caller in steps] or called
        kind = agreed(map(self.units.kind, called), self.program.at(call), "what is called")
        passes_graph = kind is FunctionKind.HOST and self.staging.is_gone_at(call) and is_named(frames[0])
        if kind is FunctionKind.MEMBER or passes_graph:
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(call), "this call builds part of the graph in the middle of an expression"
            )
        if not (changed := changed_read(self.program, frames, self.request.last_use)):
            return None
        if is_lasting(self.program, call):
            return self.kept(hoist_value(self.program, call))
        name = changed.binding and changed.binding.name
        raise Obstacle.BUILD_TIME_VALUE.at(changed.step, f"`{name}` changes after the graph is built from it")

    def _read(self, expression: ast.Name | ast.Attribute) -> str | None:
        evaluations = self.evaluations(expression)
        if isinstance(expression, ast.Name) and not evaluations:
            return self._unseen_name(expression)
        bindings = [s.binding for s in evaluations if s.binding]
        if not bindings:
            return self._through_gone(expression, evaluations)
        if any(map(self.is_inside_statement, bindings)):
            return None
        if any(self.program.placement.is_dropped(binding) for binding in bindings):
            return self.per_run_read(expression, evaluations)
        loops = self.build_loops(statement_of(expression), include_own=False)
        if any(step.statement in loops for binding in bindings for step in binding.steps):
            return None  # the copy of the loop binds it too
        is_rebound = any(
            changes(self.program, evaluation, self.request.last_use) for evaluation in evaluations
        )
        if is_rebound or any(self._is_shadowed(expression, binding) for binding in bindings):
            return self.kept(hoist_value(self.program, expression))
        owner = bindings[0].owner
        return (
            self.local(owner, expression.id)
            if isinstance(expression, ast.Name) and isinstance(owner, Frame)
            else None
        )

    def _through_gone(
        self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]
    ) -> str | None:
        """`iterator.output_types` and the like have nothing left to be read from."""
        owners = self.program.trace.values(expression.value) if isinstance(expression, ast.Attribute) else []
        if any(
            isinstance(o, Node) and self.staging.is_gone(o) and o not in self.staging.per_run for o in owners
        ):
            raise Obstacle.GRAPH_ONLY_CALL.at(
                evaluations[0].step, f"`{ast.unparse(expression)}` does not exist without a graph"
            )
        return None

    def _unseen_name(self, name: ast.Name) -> str | None:
        """A name in a branch that was never taken."""
        index = self.program.module_of(name).index
        scope = index.scope_of(name).owner(name.id)
        frames = (
            [frame for frame in self.units.contexts.get(scope.node, []) if is_named(frame)] if scope else []
        )
        if not frames or any(
            b.name == name.id and self.program.placement.is_dropped(b) for b in frames[0].history
        ):
            return None
        return self.local(frames[0], name.id)

    def is_inside_statement(self, binding: Binding | None) -> bool:
        """Whether a name is that of a lambda, a comprehension or a function that moves whole."""
        owner = binding.owner if binding else None
        if not isinstance(owner, Frame) or isinstance(owner.node, ast.ClassDef):
            return False
        return self.units.lexical_frame(owner) is not owner

    def _is_shadowed(self, read: ast.expr, binding: Binding) -> bool:
        """Whether moved code bound the same name earlier, and would now hide this value from the read."""
        placement = self.program.placement
        if not (isinstance(binding.owner, Frame) and binding.steps):
            return False
        for other in self.program.history(binding.owner, binding.name):
            if other.time >= binding.time:
                continue
            for statement in {s.statement for s in other.steps} - {s.statement for s in binding.steps}:
                loops = [s for s in self.build_loops(statement, include_own=True) if not contains(s, read)]
                if statement in placement.moved or any(
                    n in placement.moved for s in loops for n in ast.walk(s)
                ):
                    return True
        return False

    def header(self, statement: ast.stmt) -> str:
        is_loop = isinstance(statement, ast.For | ast.While)
        if is_loop and not self.program.placement.moves_whole(statement):
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(statement), "this loop builds both state and per-run operations"
            )
        match statement:
            case ast.For(target, source):
                return f"for {self.text(target)} in {self.text(source)}"
            case ast.If(test) | ast.While(test):
                return f"{type(statement).__name__.lower()} {self.text(test)}"
            case ast.With(items):
                return f"with {', '.join(map(self.with_item, items))}"
        raise Obstacle.MIXED_STATEMENT.at(
            self.program.at(statement), "the graph is built under `try`, or in a loop that jumps"
        )

    def compound(self, statement: ast.stmt, bodies: list[Lines]) -> Lines:
        """A copy of a branch, a loop or a `with` block, around the part of its body that has moved."""
        jumps = [n for n in ast.walk(statement) if isinstance(n, ast.Break | ast.Continue)]
        if isinstance(statement, ast.Try) or jumps and not self.program.placement.is_steered(statement):
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(statement), "the graph is built under `try`, or in a loop that jumps"
            )
        lines, otherwise = clause(self.header(statement), bodies[0]), bodies[1] if bodies[1:] else []
        if (
            otherwise
            and is_elif(blocks_of(statement)[1][0])
            and len(ast.parse("\n".join(otherwise)).body) == 1
        ):
            return [*lines, f"el{otherwise[0]}", *otherwise[1:]]
        return lines + clause("else", otherwise) if otherwise else lines

    def is_transparent(self, statement: ast.stmt) -> bool:
        """Whether the body of a compound statement is written without it."""
        if isinstance(statement, ast.With):
            made = [
                node for item in statement.items for node in self.staging.made_at.get(item.context_expr, ())
            ]
            return not made or not all(node.op in _KEPT_BLOCKS for node in made) or self.is_outside(statement)
        return self.is_outside(statement)

    def moved_statement(self, statement: ast.stmt) -> Lines:
        if blocks_of(statement):
            if any(
                self.staging.made_at.get(node) and self.translated(node)
                for node in ast.walk(statement)
                if isinstance(node, ast.expr)
            ):
                raise Obstacle.GRAPH_ONLY_CALL.at(
                    self.program.at(statement), "this inner function uses graph-only operations"
                )
            return self._inner_function(statement)
        if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name | ast.Attribute):
            self._read(statement.target)
        if pairs := self._placeholder_pairs(statement):
            codes = ((self.text(target), self.text(value)) for target, value in pairs)
            return self.simple(statement, "\n".join(f"{n} = {code}" for n, code in codes if code != NOTHING))
        value = getattr(statement, "value", None)
        if (
            isinstance(statement, ast.Assign | ast.Expr)
            and value
            and self.text(value) == NOTHING
            and not isinstance(value, ast.Constant)
        ):
            return self.simple(statement, "")
        self.before, self.forward = [], []
        return self.simple(statement)

    def _placeholder_pairs(self, statement: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
        """`x, y = tf.placeholder(...), tf.placeholder(...)` gets a line for each that is needed."""
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                if all(any(node.op == Op.PLACEHOLDER for node in self.nodes(value)) for value in values):
                    return list(zip(targets, values, strict=True))
        return []

    def _inner_function(self, function: ast.stmt) -> Lines:
        reads = [
            n
            for n in ast.walk(function)
            if isinstance(n, ast.Name | ast.Attribute) and isinstance(n.ctx, ast.Load)
        ]
        outermost = [n for n in reads if not isinstance(parent(n), ast.Attribute)]
        apart = (read for read in outermost if set(outermost).isdisjoint(ancestors(read)))
        return [self.program.copies.of(function, {read: self.text(read) for read in apart})]
