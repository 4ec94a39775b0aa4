"""Trace a module that may hold a fault, and act where every caller agrees."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Frame, Node, Unknown, Value, leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.codemods.repairs import (  # noqa: F401  (checks)
    drained,
    pad_sequences,
    padding_arguments,
    slices,
    small_faults,
    sparse,
    uneven_batches,
)
from tf1migrate.codemods.repairs.checks import CHECKS, Check, CheckedCall, NoRepair, TracedProgram, Verdict
from tf1migrate.codemods.repairs.tracing import (
    OutOfReach,
    check_followed,
    paths_to,
    trace_alone,
    trace_callers,
)
from tf1migrate.codemods.repairs.unchecked import unchecked
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options

_LINK = re.compile(r"^\.|pad_sequences$")
_EXPECTED_FAILURE = re.compile(r"[rR]aises|\b(Value|Type|InvalidArgument)Error\b")


class _Context(NamedTuple):
    verdict: Verdict
    probed: ast.AST | None  # the function that was called with unknown arguments to get here


_Contexts = dict[tuple[ast.Call, Check], list[_Context]]


def repairs_of(project: Project, module: Module, calls: list[ast.Call], options: Options) -> Iterator[Plan]:
    yield from small_faults.unknown_arguments(project, module)
    programs = [TracedProgram(project, options, trace_alone(project, module, calls))]
    contexts = _contexts(programs[0], module, calls)
    is_lookup = any(last_word(call.func) == "vocab_size" for call in calls)
    try:
        check_followed(programs[0].trace, paths_to(project, module, calls))
        if is_lookup or _needs_callers(contexts):
            traces = trace_callers(project, module, calls)
            programs += [TracedProgram(project, options, trace) for trace in traces]
    except OutOfReach as limit:
        yield from _partly_seen(programs[0], module, calls, contexts, str(limit))
        return
    for program in programs[1:]:
        for key, found in _contexts(program, module, calls).items():
            contexts[key] += found
    # What callers pass takes the place of the unknown arguments that a function was probed with.
    called = {frame.node for program in programs[1:] for frame in program.trace.frames if frame.call}
    for key, found in contexts.items():
        contexts[key] = [context for context in found if context.probed not in called] or found
    for found in contexts.values():
        yield from _agreed([context.verdict for context in found])
    yield from small_faults.old_vocabulary_sizes(programs, module)


def _partly_seen(
    program: TracedProgram, module: Module, calls: list[ast.Call], contexts: _Contexts, reason: str
) -> Iterator[Plan]:
    """Make the repairs that no unseen caller can contradict, and name the calls that stay in doubt."""
    in_doubt: dict[ast.Call, Plan | None] = {}
    for (call, _), found in contexts.items():
        plan = next(_agreed([context.verdict for context in found]), None)
        holds_for_all = not function_of(call) or any(_is_general(context, call) for context in found)
        if plan and (holds_for_all or not any(plan.edits.values())):
            yield plan
        elif plan or not holds_for_all:
            in_doubt[call] = plan or in_doubt.get(call)
    yield from small_faults.old_vocabulary_sizes([program], module)
    judged = {call for call, _ in contexts}
    held_back = [call for call, plan in in_doubt.items() if plan]  # a trace also meets unsuspected calls
    for call in dict.fromkeys([*calls, *held_back]):
        if call in in_doubt or call not in judged and _is_unknown(program, call):
            yield unchecked(module, call, reason, in_doubt.get(call))


def _is_unknown(program: TracedProgram, call: ast.Call) -> bool:
    """The trace may have stopped short of the call, or only a caller could say whose method it is."""
    trace = program.trace
    if not trace.evaluations.get(call):
        return trace.has_gaps
    owners = trace.values(call.func.value) if isinstance(call.func, ast.Attribute) else ()
    return program.may_learn(*owners) is NoRepair.UNKNOWN


def _is_general(context: _Context, call: ast.AST) -> bool:
    """The call's own function had unknown arguments, and the verdict did not hang on them."""
    return context.verdict is not NoRepair.UNKNOWN and context.probed in [*ancestors(call)]


def _contexts(program: TracedProgram, module: Module, calls: list[ast.Call]) -> _Contexts:
    found: _Contexts = defaultdict(list)
    trace = program.trace
    for node in trace.nodes:
        site = CheckedCall(program, node)
        if node.op in CHECKS and site.module is module and isinstance(site.maker.expression, ast.Call):
            for check in CHECKS[node.op]:
                verdict = check(site)
                if isinstance(verdict, Plan) and _is_meant_to_fail(node):
                    verdict = NoRepair.SOUND
                found[site.call, check].append(_Context(verdict, _probed(trace, node.frame, node.time)))
    # A call on something unknown makes no node, but it is one more context all the same.
    for call in calls:
        name = last_word(call.func)
        for seen in trace.evaluations.get(call, ()) if name != "filter" else ():
            if isinstance(seen.value, Unknown):
                verdict = program.may_learn(*_inputs(seen.value))
                for check in CHECKS.get(f"dataset.{name}") or CHECKS.get(name, []):
                    found[call, check].append(_Context(verdict, _probed(trace, seen.frame, seen.time)))
    return found


def _inputs(result: Unknown) -> list[Value]:
    """What a chain of dataset methods started from, or what `pad_sequences` was given."""
    value: Value = result
    while (
        isinstance(value, Unknown)
        and value.origin
        and value.origin.positional
        and _LINK.search(value.origin.name)
    ):
        value = value.origin.positional[0]
    return [] if value is result else leaves(value)


def _probed(trace: Trace, frame: Frame, time: int) -> ast.AST | None:
    functions = [caller for caller in frame.callers() if caller.function]
    return functions[-1].node if functions and time > trace.probes_start else None


def _is_meant_to_fail(node: Node) -> bool:
    """A test of the error itself, or code that handles it."""
    places = [node.expression, *(frame.call for frame in node.frame.callers() if frame.call)]
    for block in (above for place in places for above in ancestors(place)):
        heads = (
            block.items if isinstance(block, ast.With) else [h.type for h in getattr(block, "handlers", ())]
        )
        if any(head and _EXPECTED_FAILURE.search(ast.unparse(head)) for head in heads):
            return True
    return False


def _needs_callers(contexts: _Contexts) -> bool:
    """They may show a fault, or have no use for its repair."""
    return any(
        context.probed
        if context.verdict is NoRepair.UNKNOWN
        else isinstance(context.verdict, Plan) and function_of(call)
        for (call, _), found in contexts.items()
        for context in found
    )


def _agreed(verdicts: list[Verdict]) -> Iterator[Plan]:
    verdicts = [verdict for verdict in verdicts if verdict is not NoRepair.INDIFFERENT]
    plans = [verdict for verdict in verdicts if isinstance(verdict, Plan)]
    if not plans:
        return
    first = max(plans, key=lambda plan: plan.findings[0].level)
    if (
        not any(first.edits.values())
        or len(plans) == len(verdicts)
        and all(p.edits == first.edits for p in plans)
    ):
        yield first
        return
    finding = first.findings[0]
    message = (
        f"left as it is, since its callers differ; one of them alone would have had this: {finding.message}"
    )
    yield Plan(first.rule, findings=[finding._replace(level=Level.REVIEW, message=message)])
