"""Summary writers. A step returns the values, and they are logged where `add_summary` stood."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Node,
    Unknown,
    ValueKind,
    leaves,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.facts import may_be_fraction, summaries_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.files import reads_summaries
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import clause, indented, operand, string
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import NUMPY, TF

_OLD_FORMS = {
    "summary.scalar": "ScalarSummary(tags={0}, values={1})",
    "summary.histogram": "HistogramSummary(tag={0}, values={1})",
    "summary.image": "ImageSummary(tag={0}, tensor={1}, max_images={2})",
}
_TO_PIXELS = '''\
def {name}(images):
    """Spread each image of floats over all shades, as TF1 did. TF2 would clip it at 0 and 1."""
    if images.dtype == {np}.uint8:
        return images
    scaled = images / {np}.abs(images).max((1, 2, 3), keepdims=True).clip(1e-6)
    is_signed = images.min((1, 2, 3), keepdims=True) < 0
    return {np}.where(is_signed, scaled * 127 + 128, scaled * 255).astype({np}.uint8)'''


@checks(Op.WRITER)
def _check_writer(_: TracedProgram, node: Node) -> None:
    only(node, "logdir graph graph_def max_queue filename_suffix flush_secs")


@translates(Op.WRITER)
def _summary_writer(writer: Writer, node: Node) -> str:
    arguments = [writer.argument(node, "logdir") or "", *writer.keywords(node, "max_queue filename_suffix")]
    return templates.call(f"{TF}.summary.create_file_writer", arguments)


@translates("writer.add_graph")
def _add_graph(writer: Writer, node: Node) -> str:
    return NOTHING


@translates("writer.add_summary")
def _add_summary(writer: Writer, node: Node) -> str:
    program, given, near = writer.program, node.arguments.get("summary"), node.expression
    if isinstance(given, Node) and given.op == Op.OWN_SUMMARY:
        return _add_own_summary(writer, node)
    roots = given.roots() if isinstance(given, Unknown) else []
    pairs = (
        pair
        for run in program.trace.runs
        for pair in zip(leaves(run.result), leaves(run.fetches), strict=False)
    )
    fetched = [
        fetch
        for result, fetch in pairs
        if result in roots and isinstance(fetch, Node) and fetch.value_kind is ValueKind.SUMMARY
    ]
    kinds = {tuple((s.facts["tag"], s.facts["symbol"]) for s in summaries_of(fetch)) for fetch in fetched}
    if len(kinds) != 1 or len(fetched) < len(roots) or not isinstance(parent(near), ast.Expr):
        raise Obstacle.SUMMARIES.at(node, "it is not known which summaries this writes")
    values, step = writer.argument(node, "summary") or "", _step(writer, node)
    if not values.isidentifier():
        name = program.names.fresh((program.module_of(near), "summary"), "summary_values", near)
        writer.before.append(f"{name} = {values}")
        values = name
    lines = []
    for summary in summaries_of(fetched[0]):
        only(summary, "tensor values max_outputs")
        tag = string(str(summary.facts["tag"]))
        lines.append(_logged(writer, summary, tag, f"{values}[{tag}]", node))
    target = operand(writer.text(node.receiver_source))
    writer.before += [
        f"with {target}.as_default(step={step}):",
        *indented(lines or ["pass"]),
    ]
    return NOTHING


def _step(writer: Writer, node: Node) -> str:
    """TF1 cut a step down to a whole number, and TF2 takes no other."""
    code, source = writer.argument(node, "global_step") or "0", node.sources.get("global_step")
    return f"int({code})" if source and may_be_fraction(writer.program.trace, source, True) else code


def _logged(writer: Writer, summary: Node, tag: str, value: str, logging: Node) -> str:
    program, near, symbol = writer.program, logging.expression, summary.facts["symbol"]
    given = summary.arguments.get("max_outputs")
    limit = given and writer.reach(given, logging.step.frame, logging.time, near)
    if reads_summaries(program.project):
        return _in_old_form(_OLD_FORMS[symbol].format(tag, value, limit or 3))
    if symbol == "summary.image":
        module = program.module_of(near)
        function = program.names.fresh((module, "to_pixels"), "to_pixels", near)
        program.define(module, function, _TO_PIXELS.format(name=function, np=NUMPY))
        value = f"{function}({value})" + f", max_outputs={limit}" * bool(limit)
    return f"{TF}.{symbol}({tag}, {value})"


def _in_old_form(summary: str) -> str:
    return f"{TF}.summary.experimental.write_raw_pb({TF}.raw_ops.{summary})"


@checks(Op.OWN_VALUE)
def _check_own_value(_: TracedProgram, node: Node) -> None:
    if set(node.arguments) != {"tag", "simple_value"}:
        raise Obstacle.SUMMARIES.at(node, "this summary is not a tag with a number")


@translates(Op.OWN_VALUE)
def _own_value(writer: Writer, node: Node) -> str:
    return f"({writer.argument(node, 'tag')}, {writer.argument(node, 'simple_value')})"


@translates(Op.OWN_SUMMARY)
def _own_summary(writer: Writer, node: Node) -> str:
    return writer.argument(node, "value") or "[]"


def _add_own_summary(writer: Writer, node: Node) -> str:
    program, near = writer.program, node.expression
    module = program.module_of(near)
    tag, value = (program.names.fresh((module, "logged", stem), stem, near) for stem in ("tag", "value"))
    step = _step(writer, node)
    old = _in_old_form(_OLD_FORMS["summary.scalar"].format(tag, f"float({value})"))
    logging = old if reads_summaries(program.project) else f"{TF}.summary.scalar({tag}, {value})"
    writer.before += [
        f"with {operand(writer.text(node.receiver_source))}.as_default(step={step}):",
        *indented(clause(f"for {tag}, {value} in {writer.argument(node, 'summary')}", [logging])),
    ]
    return NOTHING
