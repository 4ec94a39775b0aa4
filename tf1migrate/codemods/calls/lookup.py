"""contrib.lookup's classes. The functions that make tables are in tf1_support/lookup.py."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import Call, plan_attribute, rewrites_call
from tf1migrate.codemods.calls.constants import mentions, origin, project_uses, tf_name
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.codemods.calls.vocabulary import nodes_named
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

LOOKUP = Rule(
    "lookup-tables",
    "contrib.lookup tables become tf.lookup tables with the same ids.",
    "Keras's StringLookup would shift every id and map unknown words to 0.",
    before="tf.contrib.lookup.HashTable(pairs, -1)",
    after="tf.lookup.StaticHashTable(pairs, -1)",
)


@rewrites_call(LOOKUP, "contrib.lookup.HashTable")
def hash_table(call: Call) -> str:
    call.drop("shared_name")
    home = f"{TF}.lookup"
    if is_initialized_by_hand(call.file, call.node):
        call.is_native, call.note = False, "the program runs the table's own initializer"
        home = f"{TF}.compat.v1.lookup"
    return call.to(f"{home}.StaticHashTable", "initializer default_value * name")


def is_initialized_by_hand(file: File, table: ast.Call) -> bool:
    """Whether code may ask a table for its initializer op, which only compat.v1's tables have."""
    reads = (read for target in getattr(parent(table), "targets", ()) for read in mentions(file, target))
    is_asked = any(last_word(parent(read)) in ("init", "initializer") for read in reads)
    attributes = (node for _, node in nodes_named(file.names.project, "init", "initializer"))
    return is_asked or any(_is_of_a_table(node) and not call_of(node) for node in attributes)


def _is_of_a_table(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and "table" in last_word(node.value).lower()


@rewrites_call(LOOKUP, "contrib.lookup.MutableHashTable")
def mutable_table(call: Call) -> str:
    parameters = "key_dtype value_dtype default_value name checkpoint"
    return call.to(f"{TF}.lookup.experimental.MutableHashTable", parameters)


@scans_file
def table_initializers(file: File) -> list[Plan]:
    plans = []
    for node in file.module.index.attributes.get("init", ()):
        source = tf_name(file, getattr(origin(file, node.value), "func", None))
        is_named_so = _is_of_a_table(node) and project_uses(file, "contrib") and project_uses(file, "lookup")
        if (source.startswith("contrib.lookup.") or is_named_so) and not call_of(node):
            plans.append(plan_attribute(LOOKUP, file, node, "initializer"))
    return plans
