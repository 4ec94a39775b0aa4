"""Carry flows into and out of an `if` that holds a part of a pipeline.

Waiting statements cannot cross into a branch, so the flow is settled first: they become a map function,
and the dataset holds the variables that are still needed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.flows import Flow, Input, Sink
from tf1migrate.codemods.data.streams.state import WalkState
from tf1migrate.codemods.data.streams.structures import NEXT, Element, can_pack, is_member
from tf1migrate.codemods.data.streams.variables import falls_through, following, path_of, shared
from tf1migrate.core.edits import Append
from tf1migrate.source.syntax import is_elif, start_of

Block = Callable[[Sequence[ast.stmt], WalkState], None]


def branch(walk: WalkContext, statement: ast.If, state: WalkState, walk_through: Block) -> None:
    state.check_untouched(statement, _tests(statement))
    sinks = [sink for sink in walk.job.sinks if statement in ancestors(sink.node)]
    settle_before(walk, statement, sinks, state)
    inside, ends, spare = set(ast.walk(statement)), [], None
    for arm in (statement.body, statement.orelse):
        walk.opener.spare_name, end = spare or walk.opener.spare_name, state.copy()
        if sinks and walk.holders.isdisjoint(arm):
            _take_singly(walk, statement, arm, sinks, end)
        walk_through(arm, end)
        own = [flow for flow in end.flows if flow.start in inside or inside.intersection(flow.pending)]
        if not falls_through(arm):
            end.check_ended(flow for flow in own if flow.start in inside)
            continue
        for flow in own:
            if flow.is_shared and flow.is_settled and not live_names(walk, flow, following(statement)):
                end.end(flow)  # the branch has made all of its batches
                continue
            if not flow.is_settled or flow.start in inside and not flow.inputs[0].is_own:
                names = live_names(walk, flow, following(statement))
                walk.edits.put_after(arm[-1], settled(walk, flow, names, arm[-1], end))
            spare = flow.inputs[0].dataset
        ends.append(end)
    walk.opener.spare_name = None
    if len(ends) == 2:
        _even_out(walk, statement, ends)
    _merge(statement, ends, bool(sinks), state)


def _tests(statement: ast.If) -> list[ast.expr]:
    """With those of its `elif` clauses, before which no code can stand."""
    inner = statement.orelse[0] if statement.orelse else None
    return [statement.test, *(_tests(inner) if isinstance(inner, ast.If) and is_elif(inner) else [])]


def _even_out(walk: WalkContext, statement: ast.If, ends: list[WalkState]) -> None:
    """Where the branches leave their examples in different forms, both datasets get the same."""
    rest = following(statement)
    needed = walk.variables.needed(rest) | set(walk.job.kept.names if walk.job.kept else ())
    odd = [
        [flow for flow in end.holding(needed) if not any(flow.is_twin_of(twin) for twin in other.flows)]
        for end, other in (ends, ends[::-1])
    ]
    if [*map(len, odd)] != [1, 1]:
        return
    flows = [some[0] for some in odd]
    names = list(dict.fromkeys(name for flow in flows for name in live_names(walk, flow, rest)))
    variable = walk.opener.namer(flows[0], statement)()
    packs = any(flow.inputs[0].is_packed for flow in flows) or any(
        must_pack(walk, n, statement) for n in names
    )
    for arm, end, flow in zip((statement.body, statement.orelse), ends, flows, strict=True):
        others = (name for name in names if name not in flow.held | end.spent)
        absent = [name for name in others if walk.mapper.is_only_assigned_in(name, [statement])]
        code = settled(walk, flow, names, arm[-1] if arm else statement, end, variable, absent, packs)
        if code != f"{variable} = {variable}":
            _end_arm(walk, statement, arm, code)
        end.spent -= set(names)
        flow.is_shared = all(one.is_shared for one in flows)


def _end_arm(walk: WalkContext, statement: ast.If, arm: list[ast.stmt], code: str) -> None:
    if not arm:
        walk.edits.add(statement, Append(statement, code))
    elif isinstance(arm[0], ast.If) and is_elif(arm[0]):
        raise walk.edits.blocked(statement, "leaves different examples in its branches")
    else:
        walk.edits.put_last(arm[-1], code)


def settle_before(walk: WalkContext, statement: ast.stmt, sinks: list[Sink], state: WalkState) -> None:
    variables, rest = walk.variables, following(statement)
    flows = state.holding(variables.needed([statement]))
    carriers = [carrier for sink in sinks for carrier in sink.carriers]
    put = partial(walk.edits.put_before, statement, above_comments=True)
    if flows and _take_the_same(walk, statement, sinks, {name for flow in flows for name in flow.held}):
        flow, element = state.join(flows), sinks[0].element()
        chain = walk.mapper.mapped(flow, element, carriers, statement, put, _threads(walk, statement, sinks))
        if chain.steps:
            put(f"{(variable := walk.opener.namer(flow, statement)())} = {chain.code}")
            flow.inputs, flow.pending = [Input(variable, (), element.is_bare, holds=element)], []
        return
    for flow in (flow for flow in flows if not flow.is_settled):
        put(settled(walk, flow, live_names(walk, flow, [statement, *rest]), statement, state))


def _threads(walk: WalkContext, statement: ast.stmt, sinks: list[Sink]) -> str:
    """The variable from which all the sinks take their number of threads, if there is one."""
    [name, *others] = {sink.parallel_calls for sink in sinks}
    return (
        name if not others and name.isidentifier() and name not in walk.variables.written(statement) else ""
    )


def _take_the_same(walk: WalkContext, statement: ast.stmt, sinks: list[Sink], held: set[str]) -> bool:
    """Whether the sinks all take one expression, and nothing else wants the flow's variables."""
    variables = walk.variables
    carried = {node for sink in sinks for carrier in sink.carriers for node in ast.walk(carrier)}
    elements = {walk.edits.spelled(sink.element().code) for sink in sinks}
    if len(elements) != 1 or is_elif(statement) or any(o.expression in carried for o in walk.job.openings):
        return False
    ends = {sink.node for sink in sinks}
    others = [node for node in ast.walk(statement) if isinstance(node, ast.Name) and node not in carried]
    stores = [node for node in others if not isinstance(node.ctx, ast.Load) and not _is_result(node, ends)]
    is_reused = shared(held, variables.reads(*others) & variables.needed([statement]))
    is_wanted = shared(held, variables.needed([statement, *following(statement)]) - variables.reads(*carried))
    is_left = shared(held - _surely(walk, statement), variables.needed(following(statement)))
    return not (
        is_reused or is_wanted or is_left or shared(variables.reads(*carried), variables.assigned(*stores))
    )


def _is_result(target: ast.Name, ends: set[ast.AST]) -> bool:
    return any(getattr(above, "value", None) in ends for above in ancestors(target))


def _surely(walk: WalkContext, statement: ast.stmt) -> set[str]:
    walk.variables.needed([statement], assigned := set[str]())
    return assigned


def settled(
    walk: WalkContext,
    flow: Flow,
    names: list[str],
    at: ast.stmt,
    state: WalkState,
    variable: str = "",
    absent: Sequence[str] = (),
    packs: bool = False,
) -> str:
    """Code after which the flow's dataset holds just these variables."""
    edits, defined = walk.edits, set(flow.given)
    if not names:
        raise edits.blocked(flow.start, "takes examples that never reach a batch")
    walk.variables.needed(flow.pending, defined)
    unsure = [name for name in names if name not in defined]
    if lost := [name for name in unsure if name not in flow.held and name not in absent]:
        raise edits.blocked(at, f"needs `{lost[0]}`, which a dataset cannot hold in every case")
    unset = [name for name in unsure if name in absent or _may_be_unset(walk, flow, name, at)]
    is_kept = walk.job.kept and variable == walk.job.kept.dataset
    packs |= unset != unsure or any(must_pack(walk, n, at) or "." in n and not is_kept for n in names)
    for name in names if packs else ():
        if (
            is_kept
            or not walk.job.may_observe
            or not all(can_pack(seen.value, seen.frame.born) for seen in _uses(walk, name, at))
        ):
            raise edits.blocked(at, f"needs `{name}`, which a dataset cannot hold in every case")
    lines: list[str] = []
    chain = walk.mapper.mapped(
        flow,
        Element.packed(names) if packs else Element.of(names),
        [],
        at,
        lines.append,
        first_lines=[f"{name} = ()  # unless it is set below" for name in unset],
        returned=[name for name in unsure if name not in unset],
    )
    variable = variable or walk.opener.namer(flow, at)()
    state.spent |= flow.held - set(names)
    flow.inputs, flow.pending = [Input(variable, tuple(names), len(names) > 1, is_packed=packs)], []
    flow.held, flow.noun = set(names), "example"
    return "\n".join([*lines, f"{variable} = {chain.code}"])


def _may_be_unset(walk: WalkContext, flow: Flow, name: str, at: ast.stmt) -> bool:
    """For a variable that the waiting statements do not surely assign. If not, it has a value from before."""
    if name not in walk.variables.assigned(*flow.pending):
        return False
    if "." not in name and walk.mapper.is_only_assigned_in(name, flow.pending):
        return True
    is_bound = None if "." in name else walk.variables.is_bound_before(name, flow.pending[0])
    if is_bound is None:
        raise walk.edits.blocked(at, f"needs `{name}`, which a dataset cannot hold in every case")
    return not is_bound


def must_pack(walk: WalkContext, name: str, at: ast.stmt) -> bool:
    return not all(is_member(seen.value) for seen in _uses(walk, name, at))


def _uses(walk: WalkContext, name: str, at: ast.stmt) -> list[Evaluation]:
    """Of its first read from a statement on."""
    use = next((node for s in (at, *following(at)) for node in ast.walk(s) if _reads(node, name)), None)
    return walk.traces.evaluations(use) if use else []


def _reads(node: ast.AST, path: str) -> bool:
    return path_of(node) == path and isinstance(getattr(node, "ctx", None), ast.Load)


def live_names(walk: WalkContext, flow: Flow, rest: list[ast.stmt]) -> list[str]:
    """The flow's variables that are still needed, in the order of their use."""
    live = shared(flow.held, walk.variables.needed(rest))
    live |= shared(flow.held, walk.job.kept.parameters if walk.job.kept else ())
    if flow.is_settled and live == set(flow.given):
        return flow.given
    uses = [node for statement in rest for node in ast.walk(statement) if path_of(node) in live]
    uses.sort(key=start_of)
    return list(dict.fromkeys([*(path_of(use) or "" for use in uses), *sorted(live)]))


def _take_singly(
    walk: WalkContext, statement: ast.If, arm: list[ast.stmt], sinks: list[Sink], state: WalkState
) -> None:
    """A branch that uses the elements without batching them takes them from an iterator."""
    other = statement.orelse if arm is statement.body else statement.body
    rest = following(statement) if falls_through(arm) else []
    goes_on = not walk.holders.isdisjoint(rest)
    is_renewed = any(statement in ancestors(opening.expression) for opening in walk.job.openings)
    if goes_on and (is_renewed or not falls_through(other)):
        return
    for flow in state.holding(walk.variables.needed([*arm, *rest])):
        given = flow.inputs[0]
        if flow.is_shared and goes_on:
            continue
        if not flow.is_settled or given.holds or goes_on or not all(sink.allows_single for sink in sinks):
            raise walk.edits.blocked(statement, "ends the pipeline in one branch, and goes on in another")
        code = f"{given.targets} = {given.dataset}{NEXT}{'.unpack()' * given.is_packed}"
        is_needed_later = bool(shared(flow.held, walk.variables.needed(rest)))
        _start_arm(walk, statement, arm, code, is_needed_later)
        walk.unbatched += [*arm, *rest]
        state.flows.remove(flow)


def _start_arm(
    walk: WalkContext, statement: ast.If, arm: list[ast.stmt], code: str, is_needed_later: bool
) -> None:
    if arm and isinstance(arm[0], ast.If) and is_elif(arm[0]):
        for inner in (arm[0].body, arm[0].orelse):
            _start_arm(walk, arm[0], inner, code, is_needed_later)
    elif arm:
        walk.edits.put_before(arm[0], code, above_comments=True)
    elif is_needed_later:
        walk.edits.add(statement, Append(statement, code))


def _merge(statement: ast.If, ends: list[WalkState], has_sinks: bool, state: WalkState) -> None:
    """A flow goes on only if every branch leaves it alike."""
    state.flows, state.spent = [], {name for end in ends for name in end.spent}
    flows = [flow for end in ends for flow in end.flows]
    for flow in flows:
        twins = [other for other in flows if flow.is_twin_of(other)]
        if len(twins) == len(ends):
            flow.has_ended |= has_sinks
            flow.held &= set.intersection(*(twin.held for twin in twins))
            state.flows += [flow] if flow is twins[0] else []
        elif flow.pending or flow.start in ast.walk(statement):
            raise state.edits.blocked(statement, "leaves different examples in its branches")
        else:
            state.spent |= flow.held
