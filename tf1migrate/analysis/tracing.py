"""Trace a whole program."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tf1migrate.analysis.interpreter.state import TooLarge
from tf1migrate.analysis.interpreter.statements import Interpreter
from tf1migrate.analysis.interpreter.tensorflow import model_of
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Class, Function, Instance, Method, Value
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_models import (  # noqa: F401  (models)
    datasets,
    layer_objects,
    layers,
    metrics,
    queues,
    sessions,
    training,
    variables,
)

Wanted = Callable[[Function, Value | None], bool]


def is_modelled(symbol: str) -> bool:
    """Asked here, where all the models have been registered."""
    return model_of(symbol) is not None


def trace_programs(
    project: Project, entries: list[Module], probe: Wanted, forced: frozenset[ast.AST]
) -> Trace:
    """One trace of several scripts, each of which starts afresh."""
    interpreter = Interpreter(project, entries[0], forced)
    for entry in entries:
        interpreter.start(entry)
        run_program(interpreter, probe)
    return interpreter.trace


def run_program(interpreter: Interpreter, probe: Wanted | None) -> Trace:
    """Run the entry point as a script. Then call each function never called that `probe` asks for.

    `probe` is given the function and, for a method, the program's instance of its class, if it has one.
    """
    trace = interpreter.trace
    try:
        interpreter.load(trace.entry.path)
        trace.probes_start = interpreter.tick()
        if probe:
            _probe_uncalled(interpreter, probe)
    except (TooLarge, RecursionError):
        trace.complete = False
        trace.probes_start = trace.probes_start or interpreter.time  # all its calls were real
    return trace


def _probe_uncalled(interpreter: Interpreter, wanted: Wanted) -> None:
    called: set[ast.AST] = set()
    seen = 0

    def instances(cls: Class | None) -> list[Instance]:
        return [found for found in interpreter.trace.instances if cls in found.of.lineage()] if cls else []

    def is_due(function: Function, cls: Class | None) -> bool:
        nonlocal seen
        called.update(frame.node for frame in interpreter.trace.frames[seen:])
        seen = len(interpreter.trace.frames)
        return function.node not in called and wanted(function, next(reversed(instances(cls)), None))

    for function, cls in _functions(interpreter, is_due):
        if not is_due(function, cls):
            continue
        made = instances(cls)
        if cls is None or function.style == "staticmethod":
            interpreter.probe(function)
            continue
        if not made:
            made.append(Instance(cls, interpreter.step, born=interpreter.tick()))
            interpreter.trace.instances += made
            initializer = next(
                filter(None, (base.body.slots.get("__init__") for base in cls.lineage())), None
            )
            if initializer and isinstance(initializer.value, Function) and initializer.value is not function:
                interpreter.probe(Method(made[-1], initializer.value))
        interpreter.probe(Method(cls if function.style == "classmethod" else made[-1], function))


def _functions(
    interpreter: Interpreter, is_due: Callable[[Function, Class | None], bool]
) -> Iterator[tuple[Function, Class | None]]:
    """Top-level functions and methods, those that nothing in their file names first; then inner functions."""
    for frame in list(interpreter.loaded.values()):
        found: list[tuple[Function, Class | None]] = []
        for binding in list(frame.slots.values()):
            value = binding.value
            if isinstance(value, Class):
                found += [
                    (b.value, value) for b in value.body.slots.values() if isinstance(b.value, Function)
                ]
            elif isinstance(value, Function):
                found.append((value, None))
        defined = [pair for pair in found if isinstance(pair[0].node, ast.FunctionDef)]
        if any(is_due(*pair) for pair in defined):
            named = {*frame.module.index.reads, *frame.module.index.attributes} - {"__init__"}
            yield from sorted(defined, key=lambda pair: getattr(pair[0].node, "name", "") in named)
    for frame in interpreter.trace.frames:
        for binding in list(frame.slots.values()) if frame.outer else ():
            value = binding.value
            if (
                isinstance(value, Function)
                and value.outer is frame
                and isinstance(value.node, ast.FunctionDef)
            ):
                yield value, None
