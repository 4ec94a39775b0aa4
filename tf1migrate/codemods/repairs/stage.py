"""Find the modules that may hold a fault, trace them, and act where every caller agrees."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.graph.machine import EFFORT_LIMIT
from tf1migrate.analysis.graph.program import run_program
from tf1migrate.analysis.graph.statements import Interpreter
from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.graph.values import Frame, Function, Node, Unknown, Value, leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.analysis.spread import plans_of_each
from tf1migrate.codemods.calls.evidence import last_word
from tf1migrate.codemods.repairs import (  # noqa: F401  (checks)
    drained,
    pad_sequences,
    padding_arguments,
    slices,
    small_faults,
    sparse,
    uneven_batches,
)
from tf1migrate.codemods.repairs.checks import CHECKS, Check, Pass, Program, Site, Verdict
from tf1migrate.codemods.repairs.suspects import suspect_calls, suspect_modules
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options

_CALLER_LIMIT = 8
_SETTINGS_SIZE = 2000  # characters in a module that may hold only constants
_EFFORT = 20_000  # about a quarter of a second
_EXPECTED_FAILURE = re.compile(r"[rR]aises|\b(Value|Type|InvalidArgument)Error\b")


class _Context(NamedTuple):
    verdict: Verdict
    probed: ast.AST | None  # the function that was called with unknown arguments to get here


_Contexts = dict[tuple[ast.AST, Check], list[_Context]]


def repair(project: Project, options: Options) -> Iterator[Plan]:
    made: set[tuple[Path, Edit]] = set()
    for plan in plans_of_each(project, suspect_modules(project), _repair_module, options):
        # Two pipelines may need the same edit in the function that they share.
        plan.edits = {path: [e for e in edits if (path, e) not in made] for path, edits in plan.edits.items()}
        made.update((path, edit) for path, edits in plan.edits.items() for edit in edits)
        yield plan


def _repair_module(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    if not module.parses:
        return
    yield from small_faults.unknown_arguments(project, module)
    calls = suspect_calls(project, module)
    if not calls:
        return
    holders = {
        above.name for call in calls for above in ancestors(call) if isinstance(above, ast.FunctionDef)
    }
    words = {last_word(call.func) for call in calls}
    is_script = any(function_of(call) is None for call in calls)
    # A variable's shape is seldom provable through other files, and models are costly to follow.
    scope = _with_settings(project, module) if words == {"assign"} else project
    programs = [_traced(scope, options, module, holders, is_script, EFFORT_LIMIT if is_script else _EFFORT)]
    contexts = _contexts(programs[0], module, calls)
    if (
        programs[0].trace.complete
        and scope is project
        and (_needs_callers(contexts) or "vocab_size" in words)
    ):
        programs += _callers(project, options, module, calls)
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


def _with_settings(project: Project, module: Module) -> Project:
    small = [other for other in project.imports(module) if len(other.text) < _SETTINGS_SIZE]
    scope = Project(project.root, [module, *small], project.writable)
    scope.original = project.original
    return scope


def _mentions(module: Module, names: Iterable[str]) -> list[ast.AST]:
    index = module.index
    reads = [read for name in names for read, _ in index.reads.get(name, ())]
    return [*reads, *(attribute for name in names for attribute in index.attributes.get(name, ()))]


def _leading_to(module: Module, nodes: list[ast.AST]) -> set[str]:
    """The names of the functions and classes that hold these nodes, or use one that does."""
    names: set[str] = set()
    while (
        fresh := {
            a.name for n in nodes for a in ancestors(n) if isinstance(a, ast.FunctionDef | ast.ClassDef)
        }
        - names
    ):
        names |= fresh
        nodes = _mentions(module, fresh - {"__init__"})
    return names


def _traced(
    project: Project, options: Options, entry: Module, names: set[str], as_script: bool, effort: int = _EFFORT
) -> Program:
    def is_wanted(function: Function, _: Value | None) -> bool:
        return function.outer.module is entry and getattr(function.node, "name", "") in names

    interpreter = Interpreter(project, entry, frozenset())
    interpreter.as_script, interpreter.effort = as_script, effort
    return Program(project, options, run_program(interpreter, is_wanted))


def _contexts(program: Program, module: Module, calls: list[ast.Call]) -> _Contexts:
    found: _Contexts = defaultdict(list)
    trace = program.trace
    for node in trace.nodes:
        site = Site(program, node)
        if node.op in CHECKS and site.module is module and isinstance(site.maker.expression, ast.Call):
            for check in CHECKS[node.op]:
                verdict = check(site)
                if isinstance(verdict, Plan) and _is_meant_to_fail(node):
                    verdict = Pass.SOUND
                found[site.call, check].append(_Context(verdict, _probed(trace, node.frame, node.time)))
    # A call on something unknown makes no node, but it is one more context all the same.
    for call in calls:
        name = last_word(call.func)
        for seen in trace.sightings.get(call, ()) if name != "filter" else ():
            if isinstance(seen.value, Unknown):
                verdict = program.may_learn(*_inputs(seen.value))
                for check in CHECKS.get(f"dataset.{name}") or CHECKS.get(name, []):
                    found[call, check].append(_Context(verdict, _probed(trace, seen.frame, seen.time)))
    return found


def _inputs(result: Value) -> list[Value]:
    """What a chain of library calls started from."""
    while isinstance(result, Unknown) and result.origin and result.origin.positional:
        result = result.origin.positional[0]
    return list(leaves(result))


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
    return any(
        context.probed and context.verdict not in (Pass.SOUND, Pass.INDIFFERENT)
        for found in contexts.values()
        for context in found
    )


def _callers(project: Project, options: Options, module: Module, calls: list[ast.Call]) -> list[Program]:
    """The module as a script, and its importers. If some are too large to follow, none: they may disagree."""
    names = _leading_to(module, list(calls))
    entries = [(module, names)]
    for other in project.importers(module):
        if mentions := _mentions(other, names - {"__init__"}):
            entries.append((other, _leading_to(other, mentions)))
    programs = []
    for entry, wanted in entries if len(entries) <= _CALLER_LIMIT else ():
        programs.append(_traced(project, options, entry, wanted, as_script=True))
        if not programs[-1].trace.complete:
            return []
    return programs


def _agreed(verdicts: list[Verdict]) -> Iterator[Plan]:
    verdicts = [verdict for verdict in verdicts if verdict is not Pass.INDIFFERENT]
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
    message = f"not changed, since its callers need different things; for one of them: {finding.message}"
    yield Plan(first.rule, findings=[replace(finding, level=Level.REVIEW, message=message)])
