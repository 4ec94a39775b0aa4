"""Readers that the program chooses, passes on or takes keys from stay objects: those of `tf1_support`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.tf_models.queues import PARALLEL_READ, READERS, READS, SLIM_DATASET
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.keys import key_use, opening_of
from tf1migrate.codemods.data.queues.readers import NOUNS
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.core.imports import support


def rewrite_with_objects(work: Work) -> None:
    for site in work.of(*READERS):
        if is_named(work, site.nodes[0]):
            site.edits.replace(site.call.func, reader_object(site.op))
        else:
            _replace_classes(work)
    for site in work.of(*READS):
        assert isinstance(site.call.func, ast.Attribute)
        readers = [reader for node in site.nodes for reader in nodes_in(node.arguments["self"])]
        has_keys = key_use(work.traces, site) is not None
        arguments = filter(None, [site.code("queue"), site.code("num_records"), "keys=True" * has_keys])
        chain = Chain(f"{site.edits.code(site.call.func.value)}{site.op}({', '.join(arguments)})")
        work.open(
            site.edits, opening_of(site.call, chain, NOUNS.get(readers[0].op, "record"), has_keys), site.call
        )


def reader_object(name: str) -> str:
    return f"{support('readers')}.{name}"


def is_named(work: Work, reader: Node) -> bool:
    """Whether the call that makes it names its class, and does not get that from elsewhere."""
    callee = getattr(reader.expression, "func", reader.expression)
    return names_of(work.traces.project, reader.frame.module).resolve(callee) is not None


def _replace_classes(work: Work) -> None:
    """Wherever a class is handed on. Nothing but this pipeline may be given one."""
    for node in (node for trace in work.traces.all for node in trace.nodes):
        is_other = node.op in READERS and node.expression not in work.sites and not is_named(work, node)
        if is_other or node.op in (SLIM_DATASET, PARALLEL_READ):
            raise Blocked(node, "is also given a reader class, for another pipeline")
    modules = {frame.module for examples in work.pipeline.nodes for frame in examples.trace.frames}
    for module in sorted(modules, key=lambda module: module.path):
        for mention in mentions(work.traces.project, module):
            if (symbol := mention.name.symbol) and symbol.name in READERS and not mention.call:
                work.files[module].replace(mention.node, reader_object(symbol.name))
