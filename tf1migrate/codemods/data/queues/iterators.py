"""The iterator through which the graph reads a new dataset."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import combinations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Frame, Node, ValueKind, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import given
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.analysis.tf_models.queues import BATCHES, PRODUCERS
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.pipelines import Pipeline, exclude_each_other, frames_of
from tf1migrate.codemods.data.queues.producers import MATCH_ONCE
from tf1migrate.codemods.data.queues.starts import may_start_runners, start_in
from tf1migrate.codemods.data.streams.captures import evaluated, state_of
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits, PlanEdits
from tf1migrate.codemods.data.streams.structures import ITERATOR, shared_code
from tf1migrate.codemods.data.streams.variables import following, home_of, is_unconditional
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import stand_in

_V1 = stand_in("tensorflow.compat.v1")
_COLLECTION = '"iterator_initializers"'
_MANAGERS = ("Monitored", "Supervisor", "learning.train", "slim.evaluation", "estimator.", "contrib.learn.")


_Starts = dict[ast.stmt, tuple[Module, ast.expr | None]]  # each with its session, unless that is the default


def is_managed(trace: Trace) -> bool:
    """Whether TensorFlow starts the queue runners, and initialises tables and local variables."""
    return any(name in node.facts.get("symbol", "") for node in trace.nodes for name in _MANAGERS)


def needs_initializer(node: Node) -> bool:
    """Whether a one-shot iterator would refuse this as an input of its dataset."""
    return node.value_kind is ValueKind.TABLE or node.op == MATCH_ONCE or "assert" in node.op.lower()


def check_captured(node: Node) -> None:
    """A queue evaluated this again for each example or epoch; a dataset evaluates it once."""
    if needs_initializer(node) or node.op == "io.matching_files":
        return
    if state := state_of(node):
        raise Blocked(node, f"makes {state} on which the examples depend")
    if node.kind in (Kind.RANDOM, Kind.EFFECT):
        raise Blocked(node, "makes a value that changes at each run, and that a dataset would fix once")


class PipelineIterators:
    def __init__(self, pipeline: Pipeline, files: PlanEdits, globbed: set[Node], shares: bool) -> None:
        self._traces = [examples.trace for examples in pipeline.nodes]
        self._files = files
        self._started: set[ast.stmt] = set()
        self._shares = shares
        self._has_shared = False  # if so, a later dataset may capture that iterator
        self._has_kept = False  # such an iterator, in an attribute
        self._captures = False  # something that a one-shot iterator refuses
        self.left_to_callers: Location | None = None  # an iterator that no code in sight could initialise
        for nodes in pipeline.nodes.values():
            for node in (node for node in nodes if node.op in (*PRODUCERS, *BATCHES)):
                inputs = [found for found in evaluated(node.inputs) if found not in globbed]
                outside = (
                    inputs if node.op in PRODUCERS else [n for n in inputs if n.value_kind is ValueKind.TABLE]
                )
                self._captures |= any(map(needs_initializer, outside))
                for found in outside:
                    check_captured(found)

    @property
    def are_initializable(self) -> bool:
        return self._captures or self._shares

    def shared(self, edits: ModuleEdits, statement: ast.stmt, dataset: str) -> str:
        """Code, to stand before a statement, for a dataset whose readers share the elements of this one."""
        if not self._shares:
            raise NeedsFallback(Fallback.INITIALIZERS)
        is_first = not (self._captures or self._has_shared or self._has_kept)
        self._has_shared = True
        return shared_code(dataset + ITERATOR if is_first else self.over(edits, statement, dataset))

    def check_can_share_plainly(self, edits: ModuleEdits, place: ast.AST, is_second: bool) -> None:
        """For a place where no initializer can be arranged."""
        if not self._shares:
            raise NeedsFallback(Fallback.INITIALIZERS)
        if self._captures or self._has_shared or is_second:
            raise edits.blocked(
                place, "keeps examples that several batches take, and that need an initializer"
            )
        self._has_kept = True

    def next_of(self, edits: ModuleEdits, expression: ast.AST, dataset: str) -> str:
        """Code to stand in place of an expression, for the next element of a dataset."""
        return f"{self.over(edits, expression, dataset)}.get_next()"

    def over(self, edits: ModuleEdits, expression: ast.AST, dataset: str) -> str:
        """Code to stand in place of an expression, for an iterator."""
        if not self.are_initializable:
            return dataset + ITERATOR
        statement = statement_of(expression)
        if expression is not statement and not is_unconditional(expression):
            raise edits.blocked(
                expression, "needs an iterator that is initialised, inside a larger expression"
            )
        name = edits.new_name(statement, "iterator")
        lines = [f"{name} = {dataset}.make_initializable_iterator()", *self._start(edits, statement, name)]
        edits.put_before(statement, "\n".join(lines))
        return name

    def _start(self, edits: ModuleEdits, statement: ast.stmt, name: str) -> Iterator[str]:
        """Run its initializer where the queue runners were started; yields what must follow its creation."""
        starts: _Starts = {}
        traces = [trace for trace in self._traces if statement in trace.steps]
        for trace in (trace for trace in traces if not is_managed(trace)):
            time = trace.steps[statement][0].time
            later = [node for node in trace.nodes if node.op == Op.START_THREADS and node.time > time]
            loops = _starting_loops(trace, time)
            is_run = any(run.time > time for run in trace.runs)
            if not (later or loops) and (time > trace.probes_start or not is_run):
                self.left_to_callers = edits.module.location(statement)
            elif not (later or loops) and _never_reads(trace, statement):
                continue
            elif (
                not (later or loops)
                or len(loops) > (not later)
                or any(_start_one_session(*pair) for pair in combinations(later, 2))
            ):
                raise edits.blocked(
                    statement, "needs an initializer, and no one place in sight starts its queues"
                )
            for node in later:
                session = node.sources.get("sess") or node.sources.get("session")
                starts[node.step.statement] = node.frame.module, session
            starts |= loops
        if any(map(is_managed, traces)) or self.left_to_callers:
            yield f"{_V1}.add_to_collection({_V1}.GraphKeys.TABLE_INITIALIZERS, {name}.initializer)"
        block = {node for later in following(statement) for node in ast.walk(later)}
        is_sure = all(isinstance(a, ast.With) or a is home_of(statement) for a in _up_to_home(statement))
        is_direct = is_sure and all(
            start in block and home_of(start) is home_of(statement) for start in starts
        )
        if starts and not is_direct:
            yield f"{_V1}.add_to_collection({_COLLECTION}, {name}.initializer)"
        for start, (module, session) in starts.items():
            there = self._files[module]
            run = f"{there.code(session) if session else f'{_V1}.get_default_session()'}.run"
            # The same `with` may open the Session.
            place = start.body[0] if isinstance(start, ast.With) and len(start.items) > 1 else start
            if is_direct:
                there.put_before(place, f"{run}({name}.initializer)")
            elif start not in self._started:
                there.put_before(place, f"{run}({_V1}.get_collection({_COLLECTION}))")
                self._started.add(start)


def _never_reads(trace: Trace, statement: ast.stmt) -> bool:
    """Whether a program takes another branch, or would wait for ever as it cannot start its queues."""
    if not any(trace.untaken.isdisjoint(step.control) for step in trace.steps[statement]):
        return True
    lost = (node for escape in trace.escapes for node in escape.nodes)
    is_started = any(node.op == Op.START_THREADS for node in trace.nodes)
    return not (
        is_started
        or any(node.value_kind is ValueKind.SESSION for node in lost)
        or any(map(may_start_runners, {frame.module for frame in trace.frames}))
    )


def _starting_loops(trace: Trace, time: int) -> _Starts:
    return {
        statement: (steps[0].frame.module, given(call, 0, "sess"))
        for statement, steps in trace.steps.items()
        if steps and steps[-1].time > time and (call := start_in(statement))
    }


def _start_one_session(first: Node, second: Node) -> bool:
    """Whether an initializer before each could send the data back to its start."""
    if first.expression is second.expression or first.graph is not second.graph:
        return False
    if len({_test_of(first), _test_of(second)} - {None}) == 2:
        return False  # each test has a graph of its own
    sessions = [
        nodes_in(*(node.arguments.get(name, node) for name in ("sess", "session")))
        for node in (first, second)
    ]
    one, other = ({node for node in found if node.value_kind is ValueKind.SESSION} for found in sessions)
    return not exclude_each_other(first, second) and not (one and other and one.isdisjoint(other))


def _test_of(node: Node) -> Frame | None:
    """The method of a test case that a node was made for."""
    frame = frames_of(node)[-2:][0]
    is_test = frame.receiver and not frame.call and getattr(frame.node, "name", "").startswith("test")
    return frame if is_test else None


def _up_to_home(statement: ast.stmt) -> Iterator[ast.AST]:
    for above in ancestors(statement):
        yield above
        if above is home_of(statement):
            break
