"""Plan what stands in the place of each run: a call of a new function, or its few lines in place."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.sessions.blocked import Gathering
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import path_within
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, fed_dtype, fed_nodes
from tf1migrate.codemods.sessions.plan.function_kinds import Form, is_named
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.runs import fetches
from tf1migrate.codemods.sessions.runs.feed_checks import check_feeds, iterator_of
from tf1migrate.codemods.sessions.runs.placing import can_precede, is_vacant
from tf1migrate.codemods.sessions.runs.tracings import Tracing, plan_tracings
from tf1migrate.codemods.sessions.steps.function_table import Library, folded
from tf1migrate.codemods.sessions.steps.items import Item
from tf1migrate.codemods.sessions.steps.requests import Request, flags_in, is_traceable
from tf1migrate.codemods.sessions.steps.results import fetch_text, named_container
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.step_functions import Assembly, Draft, in_signature_order, route
from tf1migrate.codemods.sessions.steps.unused_outputs import unfetched
from tf1migrate.codemods.sessions.syntax import contains
from tf1migrate.codemods.sessions.writer import Writer, structure


@dataclass(eq=False)
class RunStep:
    """One run that computes something, or resets an iterator."""

    run: Run
    request: Request
    value: Value | None  # the fetches that are used
    targets: list[ast.expr] | None
    resets: list[Node]
    draft: Draft | None = None
    is_inline: bool = False
    parameter: str = ""  # the function is passed in under this name


@dataclass
class Sites:
    shared: Shared
    finder: Writer  # only asked whether things can be reached
    library: Library
    steps: dict[Run, RunStep] = field(default_factory=dict)
    provided: dict[Frame, dict[str, Draft | None]] = field(default_factory=lambda: defaultdict(dict))
    tracings: list[Tracing] = field(default_factory=list)
    picking_loops: dict[ast.expr, dict[Value, RunStep]] = field(
        default_factory=dict
    )  # by what they go through

    def plan(self) -> None:
        obstacles = Gathering()
        for site, runs in self.shared.staging.runs_at.items():
            with obstacles:
                self.steps.update((step.run, step) for step in self._steps_at(site, runs))
        obstacles.raise_all()
        self.tracings = plan_tracings(self.shared, self.library)
        spare = [*(tracing.draft for tracing in self.tracings), *unfetched(self.shared, self.library)]
        uses = Counter(
            s
            for s, _ in {
                (s, step.run.call)
                for step in self.steps.values()
                if step.draft
                for s in step.draft.statements
            }
        )
        uses.update(statement for draft in spare for statement in draft.statements)
        for step in self.steps.values():
            step.is_inline = self._fits_in_place(step, uses)
            if step.is_inline and step.draft:
                self.library.reserved.update(name for item in folded(step.draft)[0] for name in item.writes)
            if step.draft:
                self.library.reserved.update(
                    n for node in step.request.supplied for n in step.draft.inputs.get(node, "").split(", ")
                )
        named = [step.draft for step in self.steps.values() if step.draft and not step.is_inline]
        for draft in [*sorted(named, key=lambda draft: draft.result is None), *spare]:
            self.library.add(draft)
        self.library.share()

    def _steps_at(self, site: ast.AST, runs: list[Run]) -> list[RunStep]:
        working = [run for run in runs if self.shared.staging.work_of(run)]
        if working and len(working) < len(runs) and any(fetches.wanted(self.shared, run)[0] for run in runs):
            working = runs
        steps = [self._step(run, is_passed=False) for run in working]
        if all(map(self._is_in_reach, steps)) and len({self._outline(step) for step in steps}) <= 1:
            return steps
        steps = [self._step(run, is_passed=True) for run in working]
        if loop := _picking_loop(self.shared, working):
            self._pick(loop, steps)
        else:
            self._thread(site, steps)
        return steps

    def _step(self, run: Run, is_passed: bool) -> RunStep:
        shared, needed = self.shared, self.shared.staging.needed[run]
        if run.feeds is not None and not (
            isinstance(run.feeds, Map) and run.feeds.exact and len(fed_nodes(run)) == len(run.feeds.entries)
        ):
            raise Obstacle.FEEDS.at(run.step, "it is not known what this run feeds")
        request = Request(needed, fed_nodes(run), run.step, run.time)
        check_feeds(shared, run, request)
        value, targets = fetches.wanted(shared, run)
        step = RunStep(run, request, value, targets, [node for node in needed if node.op == Op.RESET])
        reads = [node for node in needed if node.op == Op.GET_NEXT]
        request.iterators = {node: iterator_of(run, node) for node in reads}
        computed = [node for node in shared.staging.work_of(run) if node.op != Op.RESET]
        if step.resets and (value or reads or computed and len(step.resets) > 1):
            raise Obstacle.ITERATORS.at(run.step, "this run both resets an iterator and computes something")
        if step.resets and not computed and not is_passed:
            return step
        request.flags = flags_in(shared.staging, needed)
        assembly = Assembly(shared, request, self.library.add)
        if not is_passed:
            own = assembly.own_reads()
            request.supplied = [
                n for n in own if self.finder.find(request.iterators[n], run.step.frame, run.time)
            ]
        request.converted = _can_compile(shared, step)
        step.draft = assembly.draft(lambda writer: self._result(writer, step, is_passed), self._stem(step))
        step.draft.is_compiled = request.converted
        if step.resets and is_passed:
            _reset_inside(shared, step)
        if request.converted and step.draft.rebinds:
            step.draft.is_compiled = False
        return step

    def _result(self, writer: SliceWriter, step: RunStep, is_passed: bool) -> str | None:
        frame, near = writer.unit.frames[-1], step.run.call
        if step.resets:
            return writer.reach(step.resets[0].facts["dataset"], frame, step.run.time, near)
        if step.value is None:
            return None
        if named := named_container(writer, step.run, step.value):
            return named
        text = structure(writer, step.value, lambda leaf: fetch_text(writer, leaf, step.run), near)
        parts = step.value.items if isinstance(step.value, Seq) and not step.value.fields else []
        is_flat = len(parts) > 1 and (step.targets or all(map(fetches.is_plain, parts)))
        return text[1:-1] if is_flat else text

    def _stem(self, step: RunStep) -> str:
        if step.resets:
            return "make_dataset"
        fetched = nodes_in(step.run.fetches)
        effects = [node for node in fetched if node.value_kind is ValueKind.OPERATION]
        names = [name for node in effects or fetched if (name := self.shared.name_of(node, ""))]
        if isinstance(step.run.fetches_node, ast.Name | ast.Attribute) and len(fetched) > 1:
            return str(getattr(step.run.fetches_node, "id", "") or getattr(step.run.fetches_node, "attr", ""))
        if not names or names == ["optimizer"]:
            return (
                "train_step"
                if any(node.op in UPDATES for node in step.request.needed)
                else "step"
                if effects
                else "evaluate"
            )
        return (
            names[0] if effects or len(names) == 1 else "_and_".join(names) if len(names) == 2 else "evaluate"
        )

    def _outline(self, step: RunStep) -> object:
        """Equal for the times that a run can be written in one way."""
        draft, run = step.draft, step.run
        if draft is None:
            things = (reset.facts[part] for reset in step.resets for part in ("iterator", "dataset"))
            return tuple(self.finder.find(thing, run.step.frame, run.time) for thing in things)
        codes = (item.code for item in draft.items)
        read = (step.request.iterators[node].expression for node in step.request.supplied)
        return draft.unit.definition, draft.place, draft.result, *draft.parameters, *codes, *read

    def _is_in_reach(self, step: RunStep) -> bool:
        frame, time = step.run.step.frame, step.run.time
        if step.resets:
            things = [node.facts["iterator"] for node in step.resets]
            things += [] if step.draft else [node.facts["dataset"] for node in step.resets]
            if not all(self.finder.find(thing, frame, time) for thing in things):
                return False
        return step.draft is None or route(self.finder, step.draft.unit, frame, time) is not None

    def _pick(self, loop: ast.For, steps: list[RunStep]) -> None:
        """A loop that went through fetches goes through their functions, which all take the same feeds."""
        drafts = [step.draft for step in steps if step.draft]
        inputs = {node: name for draft in drafts for node, name in draft.inputs.items()}
        for step, draft in zip(steps, drafts, strict=True):
            step.parameter = ast.unparse(step.run.fetches_node)
            if any(contains(loop, statement) for statement in draft.statements):
                raise Obstacle.FETCHES.at(step.run.step, "this loop both builds and picks what it runs")
            if draft.place and draft.place is not loop and contains(loop, draft.place):
                draft.place, draft.is_before = loop, True
            draft.inputs = in_signature_order(inputs | draft.inputs)
        self.library.reserved.add(steps[0].parameter)
        self.picking_loops[loop.iter] = {step.run.fetches: step for step in steps}

    def _thread(self, call: ast.AST, steps: list[RunStep]) -> None:
        """Have the callers of a helper pass it the function to call, in place of graph values."""
        shared, run = self.shared, steps[0].run
        function = shared.units.lexical_frame(run.step.frame).node
        gone = signatures.gone_parameters(shared, function)
        used = [
            node.id for node in ast.walk(run.fetches_node) if isinstance(node, ast.Name) and node.id in gone
        ]
        key = (call, "parameter")
        is_spoken_for = used and shared.passed_steps.setdefault((function, used[0]), call) is not call
        name = used[0] if used and not is_spoken_for else shared.fresh(key, "step_fn", call)
        for step in steps:
            assert step.draft is not None
            step.parameter, frame = name, shared.units.lexical_frame(step.run.step.frame)
            while True:
                if frame.call is None or frame.caller is None or shared.units.form(frame) is not Form.HOST:
                    raise Obstacle.OUT_OF_SCOPE.at(
                        step.run.step, "the step that this run stands for cannot be reached from here"
                    )
                is_clash = name in frame.module.index.scopes[
                    frame.node
                ].bindings and name not in signatures.gone_parameters(shared, frame.node)
                if is_clash:
                    raise Obstacle.OUT_OF_SCOPE.at(
                        frame.caller, f"a step has to be passed on as `{name}`, which is taken"
                    )
                shared.threaded[frame.node][name] = None
                is_last = route(self.finder, step.draft.unit, frame.caller.frame, step.run.time) is not None
                self.provided[frame][name] = step.draft if is_last else None
                if is_last:
                    break
                frame = frame.caller.frame

    def _fits_in_place(self, step: RunStep, uses: Counter[ast.stmt]) -> bool:
        draft, run = step.draft, step.run
        if draft is None or step.parameter or draft.is_compiled or draft.tapes or step.resets:
            return False
        if any(node not in step.request.supplied for node in draft.inputs):
            return False
        if element_path(self.shared, step) is not None:
            return True
        if draft.unit.home is not run.step.frame:
            return False
        statement = statement_of(run.call)
        if any(uses[other] > 1 for other in draft.statements if other is not statement):
            return False
        items, _ = folded(draft)
        if any(item.rebinds_outer for item in items):
            return False
        names = {name for item in items for name in item.writes} | {
            n for names in draft.inputs.values() for n in names.split(", ")
        }
        if not (items or draft.inputs):
            return True
        return can_precede(self.shared, run.call) and all(
            is_vacant(self.shared, run.step.frame, name) for name in names
        )


def _picking_loop(shared: Shared, runs: list[Run]) -> ast.For | None:
    """The loop of `for op in ops: session.run(op)`, if nothing else uses its variable."""
    fetch = runs[0].fetches_node
    if not isinstance(fetch, ast.Name) or not all(isinstance(run.fetches, Node) for run in runs):
        return None
    binders = {
        step.statement for seen in shared.evaluations(fetch) if seen.binding for step in seen.binding.steps
    }
    loop = binders.pop() if len(binders) == 1 else None
    if not isinstance(loop, ast.For) or not contains(loop, fetch):
        return None
    uses = (node for statement in loop.body for node in ast.walk(statement) if isinstance(node, ast.Name))
    return loop if [use for use in uses if use.id == fetch.id] == [fetch] else None


def _can_compile(shared: Shared, step: RunStep) -> bool:
    needed, statement = step.request.needed, step.run.step
    if not any(node.op in UPDATES for node in needed) or not is_traceable(step.request):
        return False
    if not shared.randomness.can_be_traced(step.run):
        return False
    for node in needed:
        if node.step is statement:
            return False
        if (
            node.op == Op.PLACEHOLDER
            and node not in step.request.flags
            and fed_dtype(node) in (None, "string")
        ):
            return False
    entries = step.run.feeds.entries if isinstance(step.run.feeds, Map) else {}
    return all(
        isinstance(literal(entry.value), bool)
        for entry in entries.values()
        if entry.key in step.request.flags
    )


def _reset_inside(shared: Shared, step: RunStep) -> None:
    """The function that a helper is given in place of an initializer makes the iterator anew."""
    draft, iterator = step.draft, step.resets[0].facts["iterator"]
    assert draft is not None
    writer = SliceWriter(shared, draft.unit, step.request, lambda _: True)
    target = writer.reach(iterator, draft.unit.frames[-1], step.run.time, step.run.call)
    lines = [f"{target} = {shared.builtin('iter', step.run.call)}({draft.result})"]
    if target.isidentifier():
        lines.insert(0, f"{'nonlocal' if is_named(iterator.step.frame) else 'global'} {target}")
    draft.items.append(Item(shared.copies, lines, step.run.time))
    draft.result, draft.stem = None, f"reset_{target.rpartition('.')[2]}"
    shared.declared.add(iterator.expression)


def element_path(shared: Shared, step: RunStep) -> str | None:
    """If a run only takes an element, or one part of it: the code that picks that out."""
    needed = shared.staging.work_of(step.run)
    if len(step.request.supplied) != 1 or any(
        node.op not in (Op.GET_NEXT, Op.COMPONENT, Op.ITEM) for node in needed
    ):
        return None
    element = step.request.supplied[0].facts["element"]
    is_flat = (
        isinstance(step.value, Seq) and not step.value.fields and all(map(fetches.is_plain, step.value.items))
    )
    if step.value is None or fetches.has_same_form(step.value, element, bool(step.targets) or is_flat):
        return ""
    return path_within(shared, element, step.value) if isinstance(step.value, Node) else None
