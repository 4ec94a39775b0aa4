"""What a run must feed and fetch, and may feed and fetch, for it to become a call."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Map, Node, ValueKind
from tf1migrate.codemods.sessions.facts import has_run_before
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.binding_time import fed_dtype, fed_nodes
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import default_of, iterator_of
from tf1migrate.codemods.sessions.plan.restarts import stale_variables
from tf1migrate.codemods.sessions.refusals import Gathering


def check_runs(program: TracedProgram) -> list[Refusal]:
    obstacles = Gathering()
    for run in program.trace.runs:
        with obstacles:
            stale_variables(program.staging, run)
        with obstacles:
            _check_fetches(program, run)
        if program.staging.work_of(run):
            with obstacles:
                _check_feeds(program, run)
    return obstacles.found


def _check_fetches(program: TracedProgram, run: Run) -> None:
    value, _ = fetches.wanted(program, run)
    work = program.staging.work_of(run)
    if any(node.op == Op.CHOICE and _is_made_for(program, run, node) for node in work):
        raise Obstacle.FETCHES.at(run.step, "what this run fetches is only decided while the program runs")
    resets = [node for node in work if node.op == Op.RESET]
    reads = [node for node in work if node.op == Op.GET_NEXT]
    if resets and (value or reads or len(work) > len(resets) > 1):
        raise Obstacle.ITERATORS.at(run.step, "this run both resets an iterator and computes something")


def _is_made_for(program: TracedProgram, run: Run, choice: Node) -> bool:
    """Whether a choice is made between runs, in a run's own statement or in a loop around it."""
    loops = {control for control in run.step.control if control.repeats}
    is_near = choice.step is run.step or not loops.isdisjoint(choice.step.control)
    return is_near and has_run_before(program.trace, choice)


def _check_feeds(program: TracedProgram, run: Run) -> None:
    needed, fed = program.staging.needed[run], fed_nodes(run)
    entries = run.feeds.entries if isinstance(run.feeds, Map) else {}
    is_known = isinstance(run.feeds, Map) and run.feeds.exact and len(fed) == len(entries)
    if run.feeds is not None and not is_known:
        raise Obstacle.FEEDS.at(run.step, "it is not known what this run feeds")
    for node in needed:
        if node.op == Op.PLACEHOLDER and node not in fed and "input" not in node.arguments:
            raise Obstacle.FEEDS.at(run.step, "this run needs a placeholder that it does not feed")
        if node.op == Op.GET_NEXT:
            iterator_of(run, node)
    for node in (node for node in fed if node in needed):
        has_fallback = "input" in node.arguments or node.op != Op.PLACEHOLDER
        if not entries[node].certain and has_fallback and default_of(node) is ...:
            raise Obstacle.FEEDS.at(run.step, "this run feeds a value only some of the time")
        if not _can_be_fed(program, node):
            raise Obstacle.FEEDS.at(
                run.step, "this run feeds something that is no placeholder, and whose dtype is not known"
            )


def _can_be_fed(program: TracedProgram, node: Node) -> bool:
    if node.op == Op.COMPONENT:
        return not fetches.may_be_sparse(program, node)  # its dataset knows the dtype
    is_known = node.op == Op.PLACEHOLDER or bool(fed_dtype(node)) and fetches.is_plain(node)
    return node.value_kind is ValueKind.TENSOR and is_known
