"""Gather the statements of one unit that one run needs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import count

from tf1migrate.analysis.graph.trace import Run, Sighting
from tf1migrate.analysis.graph.values import (
    Binding,
    Container,
    Frame,
    Instance,
    Map,
    Node,
    Role,
    Seq,
    Step,
    Value,
    leaves,
    nodes_in,
)
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.lift.blocked import agreed
from tf1migrate.codemods.lift.checks.unseen import check_same_global
from tf1migrate.codemods.lift.layout import Lines, blocks_of, contains
from tf1migrate.codemods.lift.paths import path_to, path_within
from tf1migrate.codemods.lift.plan import signatures
from tf1migrate.codemods.lift.plan.roles import GATHERING
from tf1migrate.codemods.lift.plan.shared import Shared
from tf1migrate.codemods.lift.plan.staging import UPDATES, has_effect
from tf1migrate.codemods.lift.plan.units import Unit, nodes_under
from tf1migrate.codemods.lift.steps.deferred import DeferredWriter
from tf1migrate.codemods.lift.steps.items import Item
from tf1migrate.codemods.lift.steps.requests import Request
from tf1migrate.codemods.lift.steps.surplus import check_surplus
from tf1migrate.codemods.lift.writer import structure


class SliceWriter(DeferredWriter):
    def __init__(self, shared: Shared, unit: Unit, request: Request, holds: Callable[[Node], bool]) -> None:
        """`holds` says whether a node is made by this unit's own statements."""
        super().__init__(shared)
        self.unit, self.request, self.holds, self.deadline = unit, request, holds, request.time
        self.steps_of = cache(self._steps_of)
        self._sightings: dict[ast.AST, list[Sighting]] = {}
        self.wanted: dict[ast.stmt, Lines | None] = {}
        self.taped: dict[ast.stmt, Lines] = {}
        self.extras: dict[ast.stmt, dict[object, Item]] = defaultdict(
            dict
        )  # new statements, before an old one
        self.aliases: dict[ast.stmt, dict[str, str]] = defaultdict(dict)  # and after it
        self.inputs: dict[Node, str] = {}  # parameters
        self.borrowed: dict[Node, str] = {}  # what other units compute
        self.watched: dict[str, None] = {}  # tensors that gradients are taken with respect to
        self.uses_tape = False
        self.rebinds = False  # it reads an iterator that is made anew at each reset
        self._names: dict[object, str] = {}
        self._use_time = request.time
        frames = request.step.frame.callers() if request.step else ()
        callers = [request.step, *(frame.caller for frame in frames)]
        self.site = (
            next((step.statement for step in callers if step and step.frame is unit.home), None)
            if not unit.is_class
            else None
        )

    def is_own(self, frame: Frame) -> bool:
        return frame in self.unit.frames

    def is_method(self) -> bool:
        return self.unit.is_class

    def is_outside(self, compound: ast.stmt) -> bool:
        return self.site is not None and contains(compound, self.site)

    def is_needed(self, node: Node) -> bool:
        return node in self.request.needed

    def tape(self, near: ast.AST) -> str:
        if any(signatures.TAPE in frame.slots for frame in self.unit.frames):
            raise Blocked(self.shared.at(near), f"the name `{signatures.TAPE}` is needed for a gradient tape")
        self.uses_tape = True
        return signatures.TAPE

    def _steps_of(self, statement: ast.stmt) -> list[Step]:
        steps = [
            s
            for s in self.shared.trace.steps.get(statement, ())
            if self.is_own(s.frame) and s.time <= self.deadline
        ]
        is_rebuilt = any(
            isinstance(a, ast.For | ast.While) and self.is_outside(a) for a in ancestors(statement)
        )
        return steps[-1:] if is_rebuilt and not self._build_loops(statement, include_own=False) else steps

    def sightings(self, expression: ast.AST) -> list[Sighting]:
        if expression not in self._sightings:
            own = [s for s in super().sightings(expression) if self.is_own(self.units.lexical_frame(s.frame))]
            steps = self.steps_of(statement_of(expression)) if own else []
            self._sightings[expression] = [s for s in own if s.step in steps] or own
        return self._sightings[expression]

    def nodes(self, expression: ast.AST) -> list[Node]:
        steps = {s.step for s in self.sightings(expression)}
        return [node for node in super().nodes(expression) if node.step in steps]

    def find(self, value: Value, frame: Frame, time: int) -> str | None:
        frame = frame if self.is_own(self.units.lexical_frame(frame)) else self.unit.frames[-1]
        others = tuple(other for other in self.unit.frames if other is not frame)
        return path_to(self.shared, value, self.units.lexical_frame(frame), self.local, self.deadline, others)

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
            taken |= {*self._names.values(), "self", signatures.TAPE}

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
                    for b in self.shared.bindings_of[node]
                    if b.value is node and b.owner in self.unit.namespaces
                ),
                None,
            )
            is_bound_here = own and self.holds(node) and node.step in own.steps
            self.inputs[node] = (
                self._spelling(own)
                if own and is_bound_here
                else self.name(node, self.shared.key_of(node), node)
            )
        return self.inputs[node]

    def _spelling(self, binding: Binding) -> str:
        return (
            self.name((binding.owner, binding.name), binding.name)
            if isinstance(binding.owner, Instance)
            else binding.name
        )

    def target(self, expression: ast.Name | ast.Attribute) -> str | None:
        if isinstance(expression, ast.Name):
            return None
        if any(value is not self.unit.home for value in [s.value for s in self.sightings(expression.value)]):
            raise Blocked(self.shared.at(expression), "a graph value is stored on another object")
        return self.name((self.unit.home, expression.attr), expression.attr)

    def want(self, statement: ast.stmt) -> None:
        self.wanted.setdefault(statement, None)

    def _is_real(self, binding: Binding) -> bool:
        """Whether the slice can make a binding by holding the statements that made it."""
        steps = binding.steps
        is_here = binding.owner in self.unit.namespaces and all(self.is_own(step.frame) for step in steps)
        return (
            bool(steps)
            and is_here
            and not any(self.shared.roles.is_virtual(step.statement) for step in steps)
        )

    def _want_binding(self, binding: Binding) -> str:
        value = binding.value
        containers = [value, *value.merged] if isinstance(value, Container) else []
        for step in (*binding.steps, *(change for container in containers for change in container.changes)):
            if step.time <= self._use_time and self.is_own(step.frame):
                self.want(step.statement)
        return self._spelling(binding)

    def per_run_read(self, expression: ast.Name | ast.Attribute, sightings: list[Sighting]) -> str | None:
        def read(sighting: Sighting) -> str:
            binding, value = sighting.binding, sighting.value
            is_cut = any(node in self.request.fed and node.op != "placeholder" for node in nodes_in(value))
            if binding and self._is_real(binding) and not is_cut:
                name = self._want_binding(binding)
                return "None" if isinstance(value, Node) and value.op in UPDATES else name
            return self.value_text(value, sighting.frame, expression)

        return agreed(map(read, sightings), sightings[0].step, f"`{ast.unparse(expression)}`")

    def special(self, expression: ast.expr) -> str | None:
        if isinstance(expression, ast.Name) and self.unit.is_class:
            check_same_global(self.shared, expression, self.unit.definition)
        return self._part_by_node(expression) or super().special(expression)

    def _part_by_node(self, expression: ast.expr) -> str | None:
        """A part picked out of a container that the slice does not hold is found by its node."""
        root, sightings = expression, self.sightings(expression)
        while isinstance(root, ast.Subscript | ast.Attribute) and not any(
            s.binding for s in self.sightings(root)
        ):
            root = root.value
        is_read = isinstance(getattr(expression, "ctx", None), ast.Load) and not self.nodes(expression)
        if (
            root is expression
            or not is_read
            or not all(isinstance(s.value, Node | Container) for s in sightings)
        ):
            return None
        holders = [
            seen.binding
            for seen in self.sightings(root)
            if seen.binding and isinstance(seen.value, Container) and self.staging.is_gone(seen.value)
            if not self.is_inside_statement(seen.binding)
        ]
        is_one_part = len({sighting.value for sighting in sightings}) == 1
        if not any(not self._is_real(b) or is_one_part and self._holds_unneeded(b.value) for b in holders):
            return None
        texts = (self.value_text(s.value, s.frame, expression) for s in sightings)
        return agreed(texts, self.shared.at(expression), "the part")

    def _holds_unneeded(self, container: Value) -> bool:
        return any(
            not self.is_needed(node) and node.op not in ("component", "feature")
            for node in self.staging.computed_in(container)
        )

    def value_text(self, value: Value, frame: Frame, near: ast.AST) -> str:
        if not (isinstance(value, Seq | Map) and self.staging.is_gone(value)):
            return self.reach(value, frame, self.deadline, near)
        if not value.exact or isinstance(value, Map) and not all(e.certain for e in value.entries.values()):
            raise Blocked(
                self.shared.at(near), "it is not known what this list or dict of graph values holds"
            )
        return structure(self, value, lambda leaf: self.value_text(leaf, frame, near), near)

    def container(self, run: Run, wanted: Value) -> str | None:
        """The name of a list or dict of fetches, if the slice can build it as the program did."""
        sightings = [s for s in self.shared.sightings(run.fetches_node) if s.step is run.step and s.binding]
        if (
            not sightings
            or not isinstance(wanted, Container)
            or list(leaves(wanted)) != list(leaves(run.fetches))
        ):
            return None
        binding = next(
            (
                b
                for node in nodes_in(wanted)[:1]
                for b in self.shared.bindings_of[node]
                if b.value is sightings[-1].value
            ),
            None,
        )
        return (
            self._want_binding(binding)
            if binding and self._is_real(binding) and binding is sightings[-1].binding
            else None
        )

    def fetched(self, value: Value, run: Run) -> str:
        """The code for one fetch. An expression that the run itself wrote is used as it stands."""
        near = self.unit.frames[-1].body[0]
        is_own = (
            isinstance(value, Node)
            and self.is_own(run.step.frame)
            and self.units.anchor(value.step) is run.step
        )
        if is_own and value not in self.staging.per_run:
            parts = (part for part in ast.walk(run.fetches_node) if isinstance(part, ast.expr))
            written = next(part for part in parts if value in self.shared.trace.values(part))
            return self.text(written)
        if value in self.staging.per_run or self.find(value, run.step.frame, run.time):
            return self.reach(value, run.step.frame, run.time, near)
        return self.reach(value, run.step.frame, run.time, run.call)

    def computed(self, node: Node, near: ast.AST) -> str:
        if node.role is Role.OPERATION:
            return "None"
        if node in self.request.fed and node.op != "placeholder":
            return self.parameter(node)
        if not self.holds(node):
            return self.borrowed.setdefault(node, self.name(node, self.shared.name_of(node), node))
        for binding in self.shared.bindings_of[node]:
            if binding.time > self._use_time or not self._is_real(binding):
                continue
            if (path := path_within(self.shared, binding.value, node)) is not None:
                return self._steady(binding, path, node)
        return self._synthesized(node, near)

    def _steady(self, binding: Binding, path: str, node: Node) -> str:
        name = self._want_binding(binding)
        later = [
            b
            for b in self.shared.history(binding.owner, binding.name)
            if binding.time < b.time <= self._use_time
        ]
        if not any(
            b.value is not binding.value and self.shared.roles.is_dropped(b) and self._is_real(b)
            for b in later
        ):
            return name + path
        statement = binding.steps[-1].statement
        if len(binding.steps) > 1 or len(self.steps_of(statement)) > 1:
            raise Blocked(node, f"a run needs the value that `{binding.name}` has in the middle of a loop")
        alias = self.name(node, f"earlier_{name}")
        self.aliases[statement][alias] = name + path
        return alias

    def _synthesized(self, node: Node, near: ast.AST) -> str:
        """A new statement for a node that was made in the middle of one that the slice does not hold."""
        expression = self.shared.expression_of(node, self.is_own)
        expression = expression and _with_comprehension(self.shared, expression, node)
        if expression is None or _is_repeated(expression):
            raise Blocked(node, "a run needs this value, which has no name of its own")
        statement, sightings = statement_of(expression), self.sightings(expression)
        whole = next(
            s.value
            for s in self.shared.sightings(expression)
            if path_within(self.shared, s.value, node) is not None
        )
        is_inside = statement in self.shared.roles.moved and not self.shared.roles.is_virtual(statement)
        if (
            len(sightings) > 1
            or is_inside
            and any(has_effect(n) or n.kind.name == "RANDOM" for n in nodes_under(sightings[0].step))
        ):
            raise Blocked(node, "a run needs this value, which has no name of its own")
        name = self._new_name(expression, whole, node)
        if expression not in self.extras[statement]:
            self.extras[statement][expression] = item = Item([], sightings[0].time)
            if isinstance(statement, ast.Expr) and statement.value is expression:
                self.wanted[statement] = []  # the new statement is all of it
            outside, self.before, self.forward = (self.before, self.forward, self._use_time), [], []
            self._use_time = sightings[0].time
            code = self.text(expression)
            item.taped, item.lines = (
                self.forward,
                [*self.before, *(f"{name} = {code}".split("\n") if code != "None" else [])],
            )
            item.nodes = [
                n
                for n in nodes_under(sightings[0].step)
                if self.is_needed(n)
                and (n.step is not sightings[0].step or contains(expression, n.expression))
            ]
            self.before, self.forward, self._use_time = outside
        return name + (path_within(self.shared, whole, node) or "")

    def _new_name(self, expression: ast.expr, whole: Value, node: Node) -> str:
        if whole is node and node.op == "placeholder" and node in self.request.fed:
            return self.parameter(node)
        stem = self.shared.name_of(node, "result") if whole is node else "results"
        return self.name(expression, "batch" if node.op == "component" else stem, whole)

    def want_node(self, node: Node) -> None:
        """Make sure that a node is evaluated, whether or not anything reads its value."""
        if (
            node.op in (*GATHERING, "choice", "component")
            or node.role is Role.VARIABLE
            or node in self.request.fed
        ):
            return
        step = self.units.anchor(node.step)
        if step not in self.steps_of(step.statement):
            raise Blocked(node, "the graph grows each time that this loop runs")
        if blocks_of(step.statement) and not isinstance(step.statement, ast.With):
            return  # a header, which comes with its body
        if not self.shared.roles.is_virtual(step.statement):
            self.want(step.statement)
        elif has_effect(node) or node in self.request.forced:
            helper = next((frame for frame in node.step.frame.callers() if frame.caller is step), None)
            result = helper.result if helper and node.role is not Role.OPERATION else None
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
            raise Blocked(steps[0], "this method builds part of the graph each time that it is called")
        if not blocks_of(statement):
            seen = [sighting.time for node in ast.walk(statement) for sighting in self.sightings(node)]
            self._use_time = max([*seen, *(step.time for step in steps)])
        if blocks_of(statement) and not isinstance(statement, ast.FunctionDef):
            self.header(statement, self.shared.layout(statement).clauses(statement)[0])
        else:
            self.wanted[statement] = self.moved_statement(statement)
            self.taped[statement] = self.forward
            check_surplus(self.shared, self.request, steps)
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


def _with_comprehension(shared: Shared, expression: ast.expr, node: Node) -> ast.expr:
    """The list comprehension that collects an expression's values, if there is one."""
    above = parent(expression)
    if isinstance(above, ast.ListComp) and any(
        path_within(shared, v, node) for v in shared.trace.values(above)
    ):
        return above
    return expression
