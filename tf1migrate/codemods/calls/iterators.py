"""The iterator methods that a TF2 dataset lacks, where the program still runs a graph."""

from __future__ import annotations

import ast

from tf1migrate.analysis.tf_references import iterator_calls
from tf1migrate.codemods.calls.call import plan_name
from tf1migrate.codemods.calls.use import File, Use, rewrites, scans_file
from tf1migrate.codemods.rules import RENAME
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

GRAPH_ITERATOR = Rule(
    "graph-iterator",
    "A dataset that feeds a graph gets its iterator from tf.compat.v1.data.",
    "The pipeline is a TF2 dataset, which has no make_one_shot_iterator or make_initializable_iterator.",
    before="dataset.make_one_shot_iterator()",
    after="tf.compat.v1.data.make_one_shot_iterator(dataset)",
)


@rewrites("contrib.eager.Iterator")
def eager_iterator(use: Use) -> Plan | None:
    is_plain = use.call is not None and len(use.call.args) == 1 and not use.call.keywords
    return (
        plan_name(RENAME, use, "iter")
        if is_plain and not use.file.module.index.scope_of(use.node).owner("iter")
        else None
    )


@scans_file
def graph_iterators(file: File) -> list[Plan]:
    module = file.module
    return [
        Plan(GRAPH_ITERATOR.name, {module.path: [Replace(call, _as_function(call))]})
        for call in iterator_calls(file.names.project, module)
    ]


def _as_function(call: ast.Call) -> str:
    method = call.func
    assert isinstance(method, ast.Attribute)
    arguments = [
        *(f"*{hole(a.value)}" if isinstance(a, ast.Starred) else hole(a) for a in (method.value, *call.args)),
        *(f"{k.arg}={hole(k.value)}" if k.arg else f"**{hole(k.value)}" for k in call.keywords),
    ]
    return f"{TF}.compat.v1.data.{method.attr}({', '.join(arguments)})"
