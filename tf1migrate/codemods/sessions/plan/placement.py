"""Decide which statements move into the functions that stand for runs."""

from __future__ import annotations

import ast
from functools import cache
from itertools import takewhile

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Container,
    Frame,
    Function,
    Node,
    Step,
    ValueKind,
    nodes_in,
)
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind, Units, is_inner, is_named
from tf1migrate.codemods.sessions.syntax import blocks_of, own_expressions

# Calls that stay where they are, whatever graph values they are given.
_STAYING = (
    Op.SAVE,
    Op.RESTORE,
    Op.LOAD,
    Op.SHOULD_STOP,
    Op.SAVER,
    Op.WRITER,
    Op.ITERATOR,
    Op.OPTIMIZER,
    Op.SESSION,
    Op.START_THREADS,
    "writer.add_summary",
    "writer.add_graph",
)
# These only gather other nodes. A slice computes their inputs, and never holds the statement.
GATHERING = (Op.GROUP, Op.INITIALIZE, Op.RESET, Op.SUMMARY, Op.MERGED, Op.COLLECT, Op.OP)


class Placement:
    def __init__(self, staging: Staging, units: Units) -> None:
        self.staging, self.units, self.trace = staging, units, staging.trace
        self.moved: set[ast.stmt] = set()
        self.per_run_headers: set[ast.stmt] = set()  # `if` and `for` that a per-run value steers
        self._key_nodes = {node for node, _, _ in self.trace.keys}
        self.is_hosting, self.is_menu = cache(self._is_hosting), cache(self._is_menu)
        for statement, steps in self.trace.steps.items():
            if self.units.kind(steps[0].frame) is not FunctionKind.PURE:
                self._classify(statement, steps)
        for space in (*self.trace.frames, *self.trace.instances):
            for binding in space.history:
                self._follow_value(binding)
        for statement in list(self.moved):
            self._take_starting_value(statement)
        for header in self.per_run_headers:
            self._take_whole(header)
        # The loops that build the graph, so that part of each stays and a copy of it moves.
        driving = {above for call in staging.runs_at for above in ancestors(call)}
        holding = {above for statement in self.moved for above in ancestors(statement)} - driving
        self.split_loops = {loop for loop in holding if isinstance(loop, ast.For | ast.While)}

    def _classify(self, statement: ast.stmt, steps: list[Step]) -> None:
        gone_at = self.staging.is_gone_at
        if isinstance(statement, ast.FunctionDef):
            contexts = self.units.contexts.get(statement, [])
            is_pure = self.units.kinds.get(statement) is FunctionKind.PURE or not contexts
            if is_pure and any(is_inner(frame) and self.units.free_reads.get(frame) for frame in contexts):
                self.moved.add(statement)
        elif isinstance(statement, ast.If | ast.While | ast.For):
            steering = statement.iter if isinstance(statement, ast.For) else statement.test
            if gone_at(steering) and not self._drives(statement):
                self.per_run_headers.add(statement)
        elif not blocks_of(statement) and not self.is_hosting(statement):
            value = getattr(statement, "value", None) or getattr(statement, "test", None)
            made = (node for step in steps for node in step.nodes)
            is_dropped = any(
                n in self.staging.per_run or n.op in (Op.CLOSE, Op.CONFIGURE, Op.COLLECT, Op.DEFAULT_GRAPH)
                for n in made
            )
            is_lambda = isinstance(value, ast.Lambda) and any(map(gone_at, ast.walk(value)))
            targets = getattr(statement, "targets", []) if isinstance(statement, ast.Delete) else []
            if is_dropped or is_lambda or value and gone_at(value) or any(map(gone_at, targets)):
                self.moved.add(statement)

    def _drives(self, statement: ast.stmt) -> bool:
        return any(isinstance(inner, ast.stmt) and self.is_hosting(inner) for inner in ast.walk(statement))

    def _is_hosting(self, statement: ast.stmt) -> bool:
        """Whether a statement stays although graph values pass through it."""
        for node in own_expressions(statement):
            if not isinstance(node, ast.Call):
                continue
            if node in self.staging.runs_at or any(
                n.op in _STAYING for n in self.staging.made_at.get(node, ())
            ):
                made = self.staging.made_at.get(node, ())
                if not any(n.op in (Op.ITERATOR, Op.OPTIMIZER) for n in made) or node is getattr(
                    statement, "value", None
                ):
                    return True
            for frame in self.staging.called_at.get(node, ()):
                kind = self.units.kind(frame)
                if (
                    kind is FunctionKind.MEMBER
                    or kind is FunctionKind.HOST
                    and is_named(frame)
                    and self._passes_graph(frame)
                ):
                    return True
        return False

    def _passes_graph(self, frame: Frame) -> bool:
        values = [binding.value for binding in frame.history if not binding.steps] + [frame.result]
        return any(value and self.staging.is_gone(value) for value in values) or self.units.is_driver(frame)

    def _follow_value(self, binding: Binding) -> None:
        """`total = 0` moves with the `total += loss` after it, and `rows = []` with what is appended."""
        if not self.staging.computed_in(binding.value) or isinstance(binding.value, Function):
            return
        changes = binding.value.changes if isinstance(binding.value, Container) else []
        for step in (*binding.steps, *changes):
            statement = step.statement
            is_kept = (
                blocks_of(statement)
                or self.is_hosting(statement)
                or self.units.kind(step.frame) is FunctionKind.PURE
            )
            if not is_kept and step.frame in self.units.contexts.get(step.frame.node, ()):
                self.moved.add(statement)

    def _take_starting_value(self, statement: ast.stmt) -> None:
        """`total = tf.zeros([])` moves too, if a moved statement builds on it under the same name."""
        targets = (
            [statement.target] if isinstance(statement, ast.AugAssign) else getattr(statement, "targets", [])
        )
        names = {ast.unparse(part) for target in targets for part in getattr(target, "elts", [target])}
        for read in own_expressions(statement) if names else ():
            evaluations = self.trace.evaluations.get(read, ())
            is_repeated = isinstance(statement, ast.AugAssign) or len({s.binding for s in evaluations}) > len(
                {s.frame for s in evaluations}
            )
            if is_repeated and isinstance(read, ast.Name | ast.Attribute) and ast.unparse(read) in names:
                for step in (step for s in evaluations if s.binding for step in s.binding.steps):
                    if isinstance(step.statement, ast.Assign | ast.AugAssign) and not self.is_hosting(
                        step.statement
                    ):
                        self.moved.add(step.statement)

    def _take_whole(self, header: ast.stmt) -> None:
        for inner in ast.walk(header):
            if isinstance(inner, ast.stmt) and not blocks_of(inner):
                self.moved.add(inner)

    def is_in_split_loop(self, statement: ast.stmt) -> bool:
        """Whether it is such a loop, or stands in one."""
        around = takewhile(lambda above: not isinstance(above, ast.FunctionDef), ancestors(statement))
        return bool(self.split_loops) and not self.split_loops.isdisjoint([statement, *around])

    def moves_whole(self, loop: ast.stmt) -> bool:
        inner = (node for node in ast.walk(loop) if isinstance(node, ast.stmt) and not blocks_of(node))
        return all(statement in self.moved or isinstance(statement, ast.Pass) for statement in inner)

    def is_steered(self, statement: ast.stmt) -> bool:
        return any(above in self.per_run_headers for above in (statement, *ancestors(statement)))

    def is_virtual(self, statement: ast.stmt) -> bool:
        """Whether the graph values that a statement binds must be found by node, not by its text."""
        if statement not in self.moved:
            return not (isinstance(statement, ast.For) and statement in self.per_run_headers)
        if isinstance(statement, ast.Return | ast.Delete) or self.is_menu(statement):
            return True
        for step in self.trace.steps.get(statement, ()):
            if any(node.op in GATHERING for node in step.nodes):
                return True
        values = self.trace.values(getattr(statement, "value", statement))
        held = [node for node in nodes_in(*values) if self.staging.is_gone(node)]
        return any(node.op in GATHERING or node not in self.staging.per_run for node in held)

    def _is_menu(self, statement: ast.stmt) -> bool:
        """Whether it spells out a list or dict of new operations, of which some run wants only a part."""
        written = getattr(statement, "value", None)
        is_dict_call = isinstance(written, ast.Call) and getattr(written.func, "id", "") == "dict"
        if written is None or not (is_dict_call or isinstance(written, ast.Dict | ast.List)):
            return False
        for value, _, step, _, _ in self.trace.evaluations.get(written, ()):
            new = [node for node in self.staging.computed_in(value) if node.time > step.time]
            is_fixed = isinstance(value, Container) and not value.changes and not step.control
            wanted = (sum(node in needed for node in new) for needed in self.staging.needed.values())
            if is_fixed and any(0 < count < len(new) for count in wanted):
                return True
        return False

    def gathering_hosts(self) -> set[ast.stmt]:
        """Statements that stay, but from which slices may take per-run expressions."""
        making = {
            node.step.statement
            for node in self.trace.nodes
            if node in self.staging.per_run or node.op == Op.ITERATOR
        }
        return {
            statement for statement in making if statement in self.trace.steps and self.is_hosting(statement)
        }

    def is_key(self, expression: ast.AST) -> bool:
        return expression in self._key_nodes

    def is_dropped(self, binding: Binding) -> bool:
        """Whether the code that stays no longer makes this binding."""
        return self.staging.is_gone(binding.value) or any(
            step.statement in self.moved for step in binding.steps
        )

    def stale_tensors(self) -> list[Node]:
        """Tensors that moved statements make in contexts where nothing else would make them per run."""
        found = []
        for statement in self.moved:
            for value in self.trace.values(getattr(statement, "value", statement)):
                for node in nodes_in(value):
                    is_new = any(node.time > step.time for step in self.trace.steps[statement][:1])
                    if (
                        is_new
                        and node.value_kind is ValueKind.TENSOR
                        and not node.traced
                        and not self.staging.is_gone(value)
                    ):
                        found.append(node)
        return [
            node
            for node in found
            if self.units.anchor(node.step).statement in self.moved or node.step.statement in self.moved
        ]
