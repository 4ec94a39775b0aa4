"""Gather the statements of one unit that one run needs."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Container,
    Frame,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    nodes_in,
)
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import path_within
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, has_effect
from tf1migrate.codemods.sessions.plan.function_kinds import Unit, nodes_under
from tf1migrate.codemods.sessions.plan.placement import GATHERING
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import Request
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.steps.deferred import DeferredWriter
from tf1migrate.codemods.sessions.steps.items import TAPE, Item
from tf1migrate.codemods.sessions.steps.side_effects import check_surplus
from tf1migrate.codemods.sessions.syntax import blocks_of, contains
from tf1migrate.codemods.sessions.templates import Lines
from tf1migrate.codemods.sessions.writer import structure

_NAMELESS = "a run needs this value, which has no name of its own"


class SliceWriter(DeferredWriter):
    """Writing a read of a per-run value makes the slice want the statements that computed it."""

    def __init__(self, program: TracedProgram, unit: Unit, request: Request) -> None:
        super().__init__(program, unit, request)
        self.wanted: dict[ast.stmt, Lines | None] = {}
        self.taped: dict[ast.stmt, Lines] = {}
        # New statements before an old one, and after it.
        self.extras: dict[ast.stmt, dict[object, Item]] = defaultdict(dict)
        self.aliases: dict[ast.stmt, dict[str, str]] = defaultdict(dict)
        self.watched: dict[str, None] = {}  # tensors that gradients are taken with respect to
        self.uses_tape = False
        self.rebinds = False  # it reads an iterator that is made anew at each reset
        self._use_time = request.time

    def tape(self, near: ast.AST) -> str:
        if any(TAPE in frame.slots for frame in self.unit.frames):
            raise Obstacle.GRADIENTS.at(
                self.program.at(near), f"the name `{TAPE}` is needed for a gradient tape"
            )
        self.uses_tape = True
        return TAPE

    def want(self, statement: ast.stmt) -> None:
        self.wanted.setdefault(statement, None)

    def is_real(self, binding: Binding) -> bool:
        """Whether the slice can make a binding by holding the statements that made it."""
        steps = binding.steps
        is_here = binding.owner in self.unit.namespaces and all(self.is_own(step.frame) for step in steps)
        return (
            bool(steps)
            and is_here
            and not any(self.program.placement.is_virtual(step.statement) for step in steps)
        )

    def want_binding(self, binding: Binding) -> str:
        value = binding.value
        containers = [value, *value.merged] if isinstance(value, Container) else []
        for step in (*binding.steps, *(change for container in containers for change in container.changes)):
            if step.time <= self._use_time and self.is_own(step.frame):
                self.want(step.statement)
        return self.spelling(binding)

    def per_run_read(self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]) -> str | None:
        def read(evaluation: Evaluation) -> str:
            binding, value = evaluation.binding, evaluation.value
            is_cut = any(node in self.request.fed and node.op != Op.PLACEHOLDER for node in nodes_in(value))
            if binding and self.is_real(binding) and not is_cut:
                name = self.want_binding(binding)
                return "None" if isinstance(value, Node) and value.op in UPDATES else name
            return self.value_text(value, evaluation.frame, expression)

        return agreed(map(read, evaluations), evaluations[0].step, f"`{ast.unparse(expression)}`")

    def special(self, expression: ast.expr) -> str | None:
        return self._part_by_node(expression) or super().special(expression)

    def _part_by_node(self, expression: ast.expr) -> str | None:
        """A part picked out of a container that the slice does not hold is found by its node."""
        root, evaluations = expression, self.evaluations(expression)
        while isinstance(root, ast.Subscript | ast.Attribute) and not any(
            s.binding for s in self.evaluations(root)
        ):
            root = root.value
        is_read = isinstance(getattr(expression, "ctx", None), ast.Load) and not self.nodes(expression)
        if (
            root is expression
            or not is_read
            or not all(isinstance(s.value, Node | Container) for s in evaluations)
        ):
            return None
        holders = [
            seen.binding
            for seen in self.evaluations(root)
            if seen.binding and isinstance(seen.value, Container) and self.staging.is_gone(seen.value)
            if not self.is_inside_statement(seen.binding)
        ]
        is_one_part = len({evaluation.value for evaluation in evaluations}) == 1
        if not any(not self.is_real(b) or is_one_part and self._holds_unneeded(b.value) for b in holders):
            return None
        texts = (self.value_text(s.value, s.frame, expression) for s in evaluations)
        return agreed(texts, self.program.at(expression), "the part")

    def _holds_unneeded(self, container: Value) -> bool:
        return any(
            not self.is_needed(node) and node.op not in (Op.COMPONENT, Op.FEATURE)
            for node in self.staging.computed_in(container)
        )

    def value_text(self, value: Value, frame: Frame, near: ast.AST) -> str:
        if not (isinstance(value, Seq | Map) and self.staging.is_gone(value)):
            return self.reach(value, frame, self.deadline, near)
        if not value.exact or isinstance(value, Map) and not all(e.certain for e in value.entries.values()):
            raise Obstacle.UNFOLLOWED_CODE.at(
                self.program.at(near), "it is not known what this list or dict of tensors holds"
            )
        return structure(self, value, lambda leaf: self.value_text(leaf, frame, near), near)

    def computed(self, node: Node, near: ast.AST) -> str:
        if node.value_kind is ValueKind.OPERATION:
            return "None"
        if node in self.request.fed and node.op != Op.PLACEHOLDER:
            return self.parameter(node)
        if not self.holds(node):
            raise Obstacle.MIXED_STATEMENT.at(
                node, "a statement that a run needs also uses this, which the run does not compute"
            )
        for binding in self.program.names.bindings_of[node]:
            if binding.time > self._use_time or not self.is_real(binding):
                continue
            if (path := path_within(binding.value, node)) is not None:
                return self._steady(binding, path, node)
        return self._synthesized(node, near)

    def _steady(self, binding: Binding, path: str, node: Node) -> str:
        name = self.want_binding(binding)
        later = [
            b
            for b in self.program.history(binding.owner, binding.name)
            if binding.time < b.time <= self._use_time
        ]
        if not any(
            b.value is not binding.value and self.program.placement.is_dropped(b) and self.is_real(b)
            for b in later
        ):
            return name + path
        statement = binding.steps[-1].statement
        if len(binding.steps) > 1 or len(self.steps_of(statement)) > 1:
            raise Obstacle.MIXED_STATEMENT.at(
                node, f"a run needs the value that `{binding.name}` has in the middle of a loop"
            )
        alias = self.name(node, f"earlier_{name}")
        self.aliases[statement][alias] = name + path
        return alias

    def _synthesized(self, node: Node, near: ast.AST) -> str:
        """A new statement for a node that was made in the middle of one that the slice does not hold."""
        expression = self.program.expression_of(node, self.is_own)
        expression = expression and _with_comprehension(self.program, expression, node)
        if expression is None or _is_repeated(expression):
            raise Obstacle.MIXED_STATEMENT.at(node, _NAMELESS)
        statement, evaluations = statement_of(expression), self.evaluations(expression)
        whole = next(
            s.value for s in self.program.evaluations(expression) if path_within(s.value, node) is not None
        )
        is_inside = statement in self.program.placement.moved and not self.program.placement.is_virtual(
            statement
        )
        if (
            len(evaluations) > 1
            or is_inside
            and any(has_effect(n) or n.kind is Kind.RANDOM for n in nodes_under(evaluations[0].step))
        ):
            raise Obstacle.MIXED_STATEMENT.at(node, _NAMELESS)
        name = self._new_name(expression, whole, node)
        if expression not in self.extras[statement]:
            self.extras[statement][expression] = item = Item(self.program.copies, [], evaluations[0].time)
            self.want_headers(statement)
            if isinstance(statement, ast.Expr) and statement.value is expression:
                self.wanted[statement] = []  # the new statement is all of it
            outside, self.before, self.forward = (self.before, self.forward, self._use_time), [], []
            self._use_time = evaluations[0].time
            code = self.text(expression)
            item.taped, item.lines = (
                self.forward,
                [*self.before, *(f"{name} = {code}".split("\n") if code != "None" else [])],
            )
            item.nodes = [
                n
                for n in nodes_under(evaluations[0].step)
                if self.is_needed(n)
                and (n.step is not evaluations[0].step or contains(expression, n.expression))
            ]
            self.before, self.forward, self._use_time = outside
        return name + (path_within(whole, node) or "")

    def _new_name(self, expression: ast.expr, whole: Value, node: Node) -> str:
        if whole is node and node.op == Op.PLACEHOLDER and node in self.request.fed:
            return self.parameter(node)
        stem = self.program.names.name_of(node, "result") if whole is node else "results"
        return self.name(expression, "batch" if node.op == Op.COMPONENT else stem, whole)

    def want_node(self, node: Node) -> None:
        """Make sure that a node is evaluated, whether or not anything reads its value."""
        if (
            node.op in (*GATHERING, Op.CHOICE, Op.COMPONENT)
            or node.value_kind is ValueKind.VARIABLE
            or node in self.request.fed
        ):
            return
        step = self.units.anchor(node.step)
        if step not in self.steps_of(step.statement):
            raise Obstacle.LINE_VARIES.at(node, "the graph grows each time that this loop runs")
        if blocks_of(step.statement) and not isinstance(step.statement, ast.With):
            return  # a header, which comes with its body
        if not self.program.placement.is_virtual(step.statement):
            self.want(step.statement)
        elif has_effect(node):
            helper = next((frame for frame in node.step.frame.callers() if frame.caller is step), None)
            result = helper.result if helper and node.value_kind is not ValueKind.OPERATION else None
            values = self.staging.computed_in(result or node.facts.get("element", node))
            self._synthesized(next(iter(values), node), step.statement)

    def settle(self) -> None:
        while pending := [statement for statement, lines in self.wanted.items() if lines is None]:
            for statement in pending:
                self._write(statement)

    def _write(self, statement: ast.stmt) -> None:
        steps = self.steps_of(statement)
        self.wanted[statement], self.before, self.forward = [], [], []
        if len({step.frame for step in steps}) > 1:
            raise Obstacle.LINE_VARIES.at(
                steps[0], "this method builds part of the graph each time that it is called"
            )
        if not blocks_of(statement):
            seen = [evaluation.time for node in ast.walk(statement) for evaluation in self.evaluations(node)]
            self._use_time = max([*seen, *(step.time for step in steps)])
        if blocks_of(statement) and not isinstance(statement, ast.FunctionDef):
            self.header(statement)
        else:
            self.wanted[statement] = self.moved_statement(statement)
            self.taped[statement] = self.forward
            check_surplus(self.program, self.request, steps)
        self._use_time = self.deadline
        self.want_headers(statement)

    def want_headers(self, statement: ast.stmt) -> None:
        for above in ancestors(statement):
            if isinstance(above, ast.FunctionDef):
                break
            if isinstance(above, ast.stmt) and not self.is_transparent(above):
                self.want(above)


def _is_repeated(expression: ast.expr) -> bool:
    """Whether its statement may evaluate it several times, or later."""
    for above in ancestors(expression):
        first = above.generators[0].iter if hasattr(above, "generators") else None
        if isinstance(above, ast.Lambda) or first and not contains(first, expression):
            return True
    return False


def _with_comprehension(program: TracedProgram, expression: ast.expr, node: Node) -> ast.expr:
    """The list comprehension that collects an expression's values, if there is one."""
    above = parent(expression)
    if isinstance(above, ast.ListComp) and any(path_within(v, node) for v in program.trace.values(above)):
        return above
    return expression
