"""Write the code that stands in the place of a run."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    leaves,
    literal,
    nodes_in,
)
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.emit.arrays import to_numpy
from tf1migrate.codemods.sessions.emit.feeds import Feeds
from tf1migrate.codemods.sessions.emit.restarts import restart_lines
from tf1migrate.codemods.sessions.lift_plan import LiftPlan
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.requests import default_of
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.runs.placing import can_precede
from tf1migrate.codemods.sessions.runs.run_step import RunStep, element_path
from tf1migrate.codemods.sessions.steps.function_table import folded
from tf1migrate.codemods.sessions.templates import items_of
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, structure
from tf1migrate.core.edits import comments_of


class Runs:
    def __init__(self, writer: Writer, lift: LiftPlan) -> None:
        self.writer, self.program, self.plan, self.iterators = writer, lift.program, lift.runs, lift.iterators
        self.feeds = Feeds(writer)

    def text(self, call: ast.Call) -> str:
        writer, runs = self.writer, self.program.staging.runs_at[call]
        outside, answers = writer.before, []
        for run in [run for run in runs if run in self.plan.steps] or runs:
            writer.before = []
            step = self.plan.steps.get(run)
            answers.append((self._step(step) if step else self._lasting(run), tuple(writer.before)))
        code, lines = agreed(answers, runs[0].step, "the code for this run")
        before = [*restart_lines(writer, runs), *lines]
        if before and not can_precede(self.program, runs[0].call):
            raise Obstacle.FETCHES.at(
                runs[0].step, "this run needs statements of its own, but stands inside an expression"
            )
        writer.before = outside + before
        is_step_count = any(
            node.name.endswith("global_step")
            for node in self.program.trace.values(call.func)
            if hasattr(node, "name")
        )
        return f"int({code.removesuffix('.numpy()')})" if is_step_count else code

    def targets(self, call: ast.expr) -> list[ast.expr] | None:
        """What is left of the targets that a run is unpacked into."""
        runs = self.program.staging.runs_at.get(call)
        if not runs:
            return None
        found = [fetches.wanted(self.program, run) for run in runs]
        if all(value is None for value, _ in found) and fetches.is_unused(runs[0]):
            return []
        return (
            found[0][1]
            if agreed((len(t or ()) for _, t in found), runs[0].step, "the fetches") or found[0][1] == []
            else None
        )

    def _lasting(self, run: Run) -> str:
        """Fetches of variables and constants need no step."""
        value, targets = fetches.wanted(self.program, run)
        if value is None or any(node.value_kind is ValueKind.HANDLE for node in nodes_in(value)):
            if not self.program.purity.of_expression(run.fetches_node):
                self.writer.before += self.writer.text(run.fetches_node).split("\n")
            return NOTHING
        given = run.fetches_node
        written = (leaf for found in self.program.trace.values(given) for leaf in leaves(found))
        is_named = any(isinstance(literal(leaf), str) for leaf in written)
        if not (is_named or self.program.staging.is_gone(run.fetches)) and fetches.picked(run) is None:
            if (
                isinstance(given, ast.List | ast.Tuple)
                and isinstance(value, Seq)
                and len(given.elts) == len(value.items)
            ):
                pairs = zip(given.elts, value.items, strict=True)
                parts = [to_numpy(self.program, self.writer.text(e), v, given) for e, v in pairs]
                return self._listed(parts, value, bool(targets), given)
            return to_numpy(self.program, self.writer.text(given), value, given, bool(targets))
        return self._each(
            value, lambda leaf: self.writer.reach(leaf, run.step.frame, run.time, given), bool(targets), given
        )

    def _listed(self, parts: list[str], value: Seq, is_unpacked: bool, near: ast.AST) -> str:
        inside = ", ".join(parts)
        if is_unpacked and len(parts) > 1:
            return inside
        return f"[{inside}]" if value.kind == "list" else f"({inside}{',' * (len(parts) == 1)})"

    def _each(self, value: Value, spell: Callable[[Value], str], is_unpacked: bool, near: ast.AST) -> str:
        def converted(leaf: Value) -> str:
            return NOTHING if fetches.is_operation(leaf) else to_numpy(self.program, spell(leaf), leaf, near)

        if isinstance(value, Seq) and not value.fields:
            return self._listed(
                [structure(self.writer, item, converted, near) for item in value.items],
                value,
                is_unpacked,
                near,
            )
        return structure(self.writer, value, converted, near)

    def _step(self, step: RunStep) -> str:
        self.feeds.check_unused(step)
        if step.resets:
            for reset in step.resets:
                if reset.facts["iterator"].expression not in self.iterators.elided:
                    self.writer.before.append(self._reset(step, reset))
            return NOTHING
        if step.is_inline and (path := element_path(self.program.staging, step)) is not None:
            element = self._element(step, step.request.supplied[0])
            if self.iterators.is_numpy(step):
                return element + path
            return self._converted(element + path, step)
        if step.is_inline:
            return self._inline(step)
        return self._converted(self._call(step), step)

    def _converted(self, code: str, step: RunStep) -> str:
        if step.value is None:
            return code
        value = step.value
        if isinstance(value, Map):  # it may have more entries at other times
            others = (other.value for other in self.plan.steps.values() if other.run.call is step.run.call)
            value = max((other for other in others if isinstance(other, Map)), key=lambda m: len(m.entries))
        return to_numpy(self.program, code, value, step.run.call, bool(step.targets))

    def _inline(self, step: RunStep) -> str:
        assert step.function is not None
        items, result = folded(step.function)
        for node, names in step.function.inputs.items():
            if (element := self._element(step, node)) != names:
                self.writer.before.append(f"{names} = {element}")
        self.writer.before += [line for item in items for line in item.all_lines]
        last = step.function.items[-1].statement if len(items) < len(step.function.items) else None
        if last and last is not statement_of(step.run.call) and can_precede(self.program, step.run.call):
            self.writer.before.append(comments_of(last, 0))
        if result is None or step.value is None:
            return NOTHING
        parts = items_of(result)
        if isinstance(step.value, Seq) and parts and len(parts) == len(step.value.items):
            converted = [
                to_numpy(self.program, p, v, step.run.call)
                for p, v in zip(parts, step.value.items, strict=True)
            ]
            return self._listed(converted, step.value, bool(step.targets), step.run.call)
        return self._converted(result, step)

    def _element(self, step: RunStep, read: Node) -> str:
        if step.run.call in self.iterators.loop_variables:
            return self.iterators.loop_variables[step.run.call]
        iterator = self.writer.reach(
            step.request.iterators[read], step.run.step.frame, step.run.time, step.run.call
        )
        if not self.iterators.is_numpy(step):
            return f"{iterator}.get_next()"
        return f"{self.program.names.builtin('next', step.run.call)}({iterator})"

    def dataset(self, step: RunStep, reset: Node) -> str:
        run = step.run
        return (
            self._call(step)
            if step.function
            else self.writer.reach(reset.facts["dataset"], run.step.frame, run.time, run.call)
        )

    def _reset(self, step: RunStep, reset: Node) -> str:
        iterator, run = reset.facts["iterator"], step.run
        target = self.writer.reach(iterator, run.step.frame, run.time, run.call)
        return f"{target} = {self.iterators.started(iterator, self.dataset(step, reset), run.call)}"

    def _call(self, step: RunStep) -> str:
        function, run = step.function, step.run
        assert function is not None
        prefix = self.writer.paths.prefix(function.unit, run.step.frame, run.time)
        name = f"{prefix}{function.name}"
        feeds = self.feeds.arguments(step)
        order = [node for node in feeds if node in function.inputs]
        by_name = order != [
            n for n in function.inputs if n in feeds
        ] and not self.program.purity.of_expression(run.feeds_node or run.fetches_node)
        positional = []
        keywords: dict[Node, str] = {}
        for node, parameter in function.inputs.items():
            if node in step.request.supplied:
                element = self._element(step, node)
                if by_name and keywords:
                    raise Obstacle.FEEDS.at(run.step, "the order of this run's feeds cannot be kept")
                positional.append(f"*{element}" if ", " in parameter and ", " not in element else element)
            elif node in feeds and (by_name or default_of(node) is not ...):
                keywords[node] = f"{parameter}={feeds[node]}"
            elif node in feeds:
                positional.append(feeds[node])
        return templates.call(name, [*positional, *(keywords[node] for node in order if node in keywords)])
