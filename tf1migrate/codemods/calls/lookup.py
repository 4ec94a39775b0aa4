"""contrib.lookup's tables, built from tf.lookup."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import Call, plan_attribute, rewrites_call
from tf1migrate.codemods.calls.constants import (
    UNKNOWN,
    call_of,
    constant,
    is_repeatable,
    last_word,
    mentions,
    origin,
    project_uses,
    tf_name,
)
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.codemods.calls.vocabulary import nodes_named
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

LOOKUP = Rule(
    "lookup-tables",
    "contrib.lookup tables become tf.lookup tables with the same ids.",
    "Keras's StringLookup would shift every id and map unknown words to 0.",
    before='tf.contrib.lookup.index_table_from_file("vocab.txt")',
    after='tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer("vocab.txt", tf.string, '
    "tf.lookup.TextFileIndex.WHOLE_LINE, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER), -1)",
)

_LINE = f"{TF}.lookup.TextFileIndex.WHOLE_LINE"
_NUMBER = f"{TF}.lookup.TextFileIndex.LINE_NUMBER"


def _symbols(*names: str) -> list[str]:
    return [f"contrib.lookup.{name}" for name in names]


@rewrites_call(LOOKUP, *_symbols("HashTable"))
def hash_table(call: Call) -> str:
    call.drop("shared_name")
    return call.to(f"{_tables(call)}.StaticHashTable", "initializer default_value * name")


@rewrites_call(LOOKUP, *_symbols("index_table_from_file", "string_to_index_table_from_file"))
def index_from_file(call: Call) -> str | None:
    key_dtype = _key_dtype(call, "key_dtype")
    if key_dtype is None:
        return None
    keys, values = call.optional("key_column_index", _LINE), call.optional("value_column_index", _NUMBER)
    return _index_table(call, _text_file(call, f"{TF}.{key_dtype}, {keys}, {TF}.int64, {values}"))


@rewrites_call(LOOKUP, *_symbols("index_table_from_tensor", "string_to_index_table_from_tensor"))
def index_from_tensor(call: Call) -> str | None:
    key_dtype, ids = _key_dtype(call, "dtype"), _ids(call)
    if key_dtype is None or ids is None:
        return None
    keys = call["mapping"] if key_dtype == "string" else f"{TF}.cast({call['mapping']}, {TF}.int64)"
    return _index_table(call, f"{TF}.lookup.KeyValueTensorInitializer({keys}, {ids})")


@rewrites_call(LOOKUP, *_symbols("index_to_string_table_from_file"))
def strings_from_file(call: Call) -> str:
    keys, values = call.optional("key_column_index", _NUMBER), call.optional("value_column_index", _LINE)
    return _static_table(call, _text_file(call, f"{TF}.int64, {keys}, {TF}.string, {values}"), '"UNK"')


@rewrites_call(LOOKUP, *_symbols("index_to_string_table_from_tensor"))
def strings_from_tensor(call: Call) -> str | None:
    ids = _ids(call)
    return ids and _static_table(
        call, f"{TF}.lookup.KeyValueTensorInitializer({ids}, {call['mapping']})", '"UNK"'
    )


def _key_dtype(call: Call, name: str) -> str | None:
    dtype = tf_name(call.file, call.get(name)) if name in call else "string"
    call.drop(name)
    return dtype if dtype in ("string", "int64") else None


def _text_file(call: Call, columns: str) -> str:
    options = call.keywords("vocab_size", "delimiter")
    return f"{TF}.lookup.TextFileInitializer({call['vocabulary_file']}, {columns}{options})"


def _ids(call: Call) -> str | None:
    mapping = call.get("mapping")
    if mapping is None:
        return None
    listed = mapping.args[0] if isinstance(mapping, ast.Call) and mapping.args else mapping
    if listed is not mapping and tf_name(call.file, getattr(mapping, "func", None)) != "constant":
        return None
    if isinstance(listed, ast.List | ast.Tuple) and not any(isinstance(i, ast.Starred) for i in listed.elts):
        return f"{TF}.range({len(listed.elts)}, dtype={TF}.int64)"
    if not is_repeatable(listed):
        return None
    if isinstance(origin(call.file, mapping), ast.List | ast.Tuple | ast.ListComp):
        return f"{TF}.range(len({call['mapping']}), dtype={TF}.int64)"
    return f"{TF}.range({TF}.size({call['mapping']}, {TF}.int64))"


def _index_table(call: Call, initializer: str) -> str | None:
    given = call.get("num_oov_buckets")
    buckets = constant(call.file, given, 0)
    if buckets == 0:
        call.drop("num_oov_buckets")
        return _static_table(call, initializer, "-1")
    hashed = f"{_tables(call)}.StaticVocabularyTable({initializer}, {call['num_oov_buckets']})"
    if buckets is not UNKNOWN:
        call.drop("default_value", "name")
        return hashed
    if not all(map(is_repeatable, call.arguments.values())):
        return None
    return f"({hashed} if {call['num_oov_buckets']} else {_static_table(call, initializer, '-1')})"


def _static_table(call: Call, initializer: str, default: str) -> str:
    default = call.optional("default_value", default)
    return f"{_tables(call)}.StaticHashTable({initializer}, {default}{call.keywords('name')})"


def _tables(call: Call) -> str:
    if not is_initialized_by_hand(call.file, call.node):
        return f"{TF}.lookup"
    call.is_native, call.note = False, "the program runs the table's own initializer"
    return f"{TF}.compat.v1.lookup"


def is_initialized_by_hand(file: File, table: ast.Call) -> bool:
    """Whether code may ask a table for its initializer op, which only compat.v1's tables have."""
    reads = (read for target in getattr(parent(table), "targets", ()) for read in mentions(file, target))
    is_asked = any(last_word(parent(read)) in ("init", "initializer") for read in reads)
    attributes = (node for _, node in nodes_named(file.names.project, "init", "initializer"))
    return is_asked or any(_is_of_a_table(node) and not call_of(node) for node in attributes)


def _is_of_a_table(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and "table" in last_word(node.value).lower()


@rewrites_call(LOOKUP, *_symbols("MutableHashTable"))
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
