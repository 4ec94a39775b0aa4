"""Placeholders and iterators in their TF2 forms."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Node,
)
from tf1migrate.analysis.shapes import dtype_of
from tf1migrate.codemods.sessions.checks.nodes import checks
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import default_of
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF


@translates(Op.PLACEHOLDER)
def _placeholder(writer: Writer, node: Node) -> str:
    if not isinstance(writer, SliceWriter) or len(writer.nodes(node.expression)) > 1:
        raise Obstacle.FEEDS.at(node, "placeholders are made in a loop, or in the middle of other code")
    request = writer.request
    if not writer.is_needed(node):
        return NOTHING
    if "sparse" in node.facts["symbol"]:
        name, dtype = writer.parameter(node), writer.argument(node, "dtype")
        values = f"{TF}.cast({name}[1], {dtype})" if dtype_of(node) != "string" else f"{name}[1]"
        if dtype_of(node) in (None, "float64"):
            raise Obstacle.FEEDS.at(node, "the values of this sparse placeholder cannot be cast exactly")
        return f"{TF}.SparseTensor({name}[0], {values}, {name}[2])"
    has_default, is_fed = "input" in node.arguments, node in request.fed
    code = (
        writer.parameter(node)
        if is_fed or default_of(node) is not ...
        else writer.argument(node, "input") or ""
    )
    if node in request.flags:
        return code
    dtype = f"{TF}.{known}" if has_default and (known := dtype_of(node)) else writer.argument(node, "dtype")
    if dtype is None:
        raise Obstacle.FEEDS.at(node, "the dtype of this placeholder is not known")
    code = f"{TF}.convert_to_tensor({code}, {dtype})"
    shape = writer.argument(node, "shape")
    shape = f"{TF}.TensorShape({shape})" if isinstance(node.constant("shape"), int) else shape
    return f"{TF}.ensure_shape({code}, {shape})" if shape else code


@translates(Op.GET_NEXT)
def _get_next(writer: Writer, node: Node) -> str:
    if not isinstance(writer, SliceWriter) or not _are_all_taken(writer, node):
        raise Obstacle.ITERATORS.at(node, "`get_next` is called in a loop, or in the middle of other code")
    if node in writer.request.supplied:
        return writer.parameter(node)
    iterator = writer.request.iterators.get(node)
    if iterator is None:
        raise Obstacle.FEEDS.at(
            node, "this shares a statement with what a run needs, but that run takes no element"
        )
    writer.rebinds |= iterator.facts["style"] != "one_shot"
    return f"{writer.reach(iterator, node.step.frame, node.time, node.expression)}.get_next()"


def _are_all_taken(writer: SliceWriter, node: Node) -> bool:
    """Whether a call that is made several times, as by towers, takes each element from the same iterator."""
    reads = [other for other in writer.nodes(node.expression) if other.op == Op.GET_NEXT]
    iterators = {writer.request.iterators.get(read) for read in reads}
    return len(reads) <= 1 or len(iterators) == 1 and None not in iterators


@checks(Op.ITERATOR)
def _check_iterator(program: TracedProgram, node: Node) -> None:
    if node.facts["style"] == "one_shot" and node.facts["dataset"] in program.staging.per_run:
        raise Obstacle.ITERATORS.at(node, "the dataset of this one-shot iterator depends on a run")


@translates(Op.ITERATOR)
def _iterator(writer: Writer, node: Node) -> str:
    return writer.iterator(node)
