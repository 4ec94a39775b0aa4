"""Refuse programs that can tell building a graph from running it, which a lift makes one moment."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, ValueKind
from tf1migrate.analysis.origins import is_none
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.analysis.shapes import spec_of
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.binding_time import fed_nodes
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.syntax import contains

_OP_ERRORS = {"InvalidArgumentError", "NotFoundError", "OpError"}
_ASKING_METHODS = (".is_fully_defined", ".num_elements", ".count", ".index")


def check_timing(program: TracedProgram) -> Iterator[Refusal]:
    yield from _check_fields(program)
    yield from _check_handlers(program)
    yield from _check_open_dimensions(program)


def _check_fields(program: TracedProgram) -> Iterator[Refusal]:
    """`FLAGS.scale = 5` did not reach a graph that was already built."""
    trace, needed = program.trace, program.staging.needed
    for name, write in trace.field_writes:
        reads = (
            read for module in program.modules.values() for read in module.index.attributes.get(name, ())
        )
        for evaluation in (s for read in reads for s in program.evaluations(read)):
            if evaluation.binding or evaluation.step.time >= write.time:
                continue
            step = program.units.anchor(evaluation.step)
            built = program.staging.per_run.intersection(nodes_under(step))
            if any(run.time > write.time and not built.isdisjoint(needed[run]) for run in needed):
                yield Obstacle.BUILD_TIME_VALUE.at(
                    write, f"`.{name}` changes after the graph is built from it"
                )


def _check_handlers(program: TracedProgram) -> Iterator[Refusal]:
    """Eager code fails where a constant is computed, and with another error for a feed of the wrong shape."""
    for run, needed in program.staging.needed.items():
        guards = [above for above in ancestors(run.call) if isinstance(above, ast.Try)]
        caught = {
            getattr(part, "attr", "") or getattr(part, "id", "")
            for guard in guards
            for handler in guard.handlers
            if handler.type and any(contains(statement, run.call) for statement in guard.body)
            for part in ast.walk(handler.type)
        }
        if "ValueError" in caught and any("shape" in node.arguments for node in fed_nodes(run)):
            yield Obstacle.BUILD_TIME_VALUE.at(
                run.step, "a feed of the wrong shape would no longer raise the ValueError caught here"
            )
        if _OP_ERRORS & caught and any(
            node.value_kind is ValueKind.TENSOR and node.inputs and node not in program.staging.per_run
            for node in needed
        ):
            yield Obstacle.BUILD_TIME_VALUE.at(
                run.step, "an error that is caught here would be raised where the graph is built"
            )


def _check_open_dimensions(program: TracedProgram) -> Iterator[Refusal]:
    """A dimension that was None is a number in eager code. Falling back on `tf.shape` gives the same."""
    falling_back = {node.step.frame for node in program.trace.nodes if node.op == "shape"}
    for expression, evaluations in program.trace.evaluations.items():
        for value, frame, step, _, _ in evaluations:
            is_shape = isinstance(value, Node) and value.value_kind is ValueKind.SHAPE
            if not (isinstance(value, Node) and is_shape and value in program.staging.per_run):
                continue
            asks = value.op in _ASKING_METHODS or _may_be_open(value) and _is_asked(expression, value)
            if asks and program.units.lexical_frame(frame) not in falling_back:
                yield Obstacle.STATIC_SHAPE.at(
                    step, "this asks whether a dimension is open, and eager ones never are"
                )


def _is_asked(expression: ast.AST, shape: Node) -> bool:
    """Whether the use of a dimension, or of a whole shape, tells None from a number."""
    above, is_dimension = parent(expression), shape.op == Op.ITEM or shape.constant("key") == "value"
    if isinstance(above, ast.Compare):
        sides = [above.left, *above.comparators]
        if any(map(is_none, sides)):
            return is_dimension or isinstance(above.ops[0], ast.In | ast.NotIn)
        return shape.constant("key") == 0 and isinstance(above.ops[0], ast.Eq | ast.NotEq)
    if isinstance(above, ast.Call):
        name = getattr(above.func, "id", "")
        return name in ("filter", "all", "any") or is_dimension and name in ("isinstance", "bool")
    is_tested = getattr(above, "test", None) is expression or expression in getattr(above, "ifs", ())
    is_operand = isinstance(above, ast.BoolOp) or isinstance(getattr(above, "op", None), ast.Not)
    return is_dimension and (is_tested or is_operand)


def _may_be_open(shape: Node) -> bool:
    """False for a dimension whose size was given."""
    index = shape.constant("key") if shape.op == Op.ITEM else None
    while shape.value_kind is ValueKind.SHAPE and shape.inputs:
        shape = shape.inputs[0]
    sizes = getattr(spec_of(shape), "shape", None)
    if not sizes or type(index) is not int or not -len(sizes) <= index < len(sizes):
        return not sizes or not all(isinstance(size, int) for size in sizes)
    return not isinstance(sizes[index], int)
