"""Write what a run fed as the arguments of its function, cast as a feed was."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Map, Node, Value, literal, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import path_within
from tf1migrate.codemods.sessions.plan.binding_time import fed_dtype
from tf1migrate.codemods.sessions.plan.requests import default_of
from tf1migrate.codemods.sessions.runs.run_step import RunStep
from tf1migrate.codemods.sessions.templates import string
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.core.imports import NUMPY, TF


class Feeds:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.program = writer, writer.program

    def arguments(self, step: RunStep) -> dict[Node, str]:
        run, writer = step.run, self.writer
        if not isinstance(run.feeds, Map) or run.feeds_node is None or step.function is None:
            return {}
        given = run.feeds_node
        others = [] if isinstance(given, ast.Dict) else self.program.staging.runs_at[run.call]
        optional = {
            key: e
            for other in others
            if isinstance(other.feeds, Map)
            for key, e in other.feeds.entries.items()
            if isinstance(e.key, Node) and default_of(e.key) is not ...
        }
        entries = [
            entry for entry in (run.feeds.entries | optional).values() if entry.key in step.function.inputs
        ]
        if isinstance(given, ast.Dict) and None not in given.keys:
            sources = dict(zip(given.keys, given.values, strict=True))
            codes = [writer.text(sources[entry.key_node]) for entry in entries]
        else:
            holder = writer.text(given)
            if len({self.program.names.key_of(node) for node in step.request.fed}) < len(step.request.fed):
                raise Obstacle.FEEDS.at(run.step, "this dict feeds two tensors that one line made")
            if not isinstance(given, ast.Name | ast.Attribute):
                name = self.program.names.fresh((statement_of(given), "feed"), "feed", given)
                writer.before.append(f"{name} = {holder}")
                holder = name
            codes = [self._entry(holder, node, step) for node in nodes_in(*(entry.key for entry in entries))]
        return {
            e.key: self._cast(step, e.key, e.value, code)
            for e, code in zip(entries, codes, strict=True)
            if isinstance(e.key, Node)
        }

    def _entry(self, holder: str, node: Node, step: RunStep) -> str:
        key = string(self.program.names.key_of(node))
        entries = [
            getattr(run.feeds, "entries", {}).get(node) for run in self.program.staging.runs_at[step.run.call]
        ]
        is_optional = default_of(node) is not ... and not all(entry and entry.certain for entry in entries)
        return f"{holder}.get({key}, {default_of(node)!r})" if is_optional else f"{holder}[{key}]"

    def _cast(self, step: RunStep, node: Node, value: Value, code: str) -> str:
        """A feed is cast as NumPy casts, which `convert_to_tensor` only does to floats, and only eagerly."""
        dtype = fed_dtype(node)
        if dtype is None and node.op == Op.COMPONENT:
            dataset = self.writer.reach(
                node.arguments["dataset"], step.run.step.frame, step.run.time, step.run.call
            )
            path = path_within(node.inputs[0].facts["element"], node)
            spec = f"{dataset}.element_spec{path}"
            return f"{TF}.convert_to_tensor({NUMPY}.asarray({code}, {spec}.dtype.as_numpy_dtype))"
        if node in step.request.flags or dtype is None:
            return code
        if (
            node.op != Op.PLACEHOLDER
            and (dtype.startswith("float") or dtype == "string")
            and not step.request.converted
        ):
            return f"{TF}.convert_to_tensor({code}, {TF}.{dtype})"
        known = literal(value)
        is_literal = isinstance(getattr(self.program.copies.tree(code).body[0], "value", None), ast.Constant)
        is_exact = type(known) is (bool if dtype == "bool" else int) and is_literal
        # Numbers that were read as text and never converted were parsed by the feed.
        may_be_text = known is ... and any(map(_reads_text, self.program.modules.values()))
        converts_itself = dtype.startswith("float") and not may_be_text or is_exact
        if node.op == Op.PLACEHOLDER and (
            dtype == "string" or not step.request.converted and converts_itself
        ):
            return code
        array = f"{NUMPY}.asarray({code}, {'bool' if dtype == 'bool' else f'{NUMPY}.{dtype}'})"
        return (
            array
            if node.op == Op.PLACEHOLDER or step.request.converted
            else f"{TF}.convert_to_tensor({array})"
        )

    def check_unused(self, step: RunStep) -> None:
        given, feeds = step.run.feeds_node, step.run.feeds
        if not isinstance(feeds, Map) or given is None:
            return
        used = {e.key_node for e in feeds.entries.values() if step.function and e.key in step.function.inputs}
        unused = [] if used else [given]
        if isinstance(given, ast.Dict) and None not in given.keys:
            unused = [value for key, value in zip(given.keys, given.values, strict=True) if key not in used]
        for value in unused:
            if not self.program.purity.of_expression(value):
                raise Obstacle.FEEDS.at(
                    step.run.step, "this run is fed the result of a call that it does not need"
                )


def _reads_text(module: Module) -> bool:
    """Whether it cuts text into fields, with `csv` or `str.split`."""
    splits = (parent(use) for use in module.index.attributes.get("split", ()))
    calls = (call for call in splits if isinstance(call, ast.Call))
    cuts = any(all(isinstance(argument, ast.Constant) for argument in call.args) for call in calls)
    return cuts or "csv" in module.index.reads
