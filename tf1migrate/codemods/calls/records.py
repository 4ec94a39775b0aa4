"""Reading TFRecord and event files outside a graph, and the constants that input code uses."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import given, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import Call, plan_name, rewrites_call
from tf1migrate.codemods.calls.callers import ways_reached
from tf1migrate.codemods.calls.constants import called, constant, origin, tf_name
from tf1migrate.codemods.calls.use import File, Use, rewrites
from tf1migrate.core.edits import Plan, hole
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.rules import Rule

RECORD_ITERATOR = Rule(
    "record-iterator",
    "tf_record_iterator and summary_iterator read through a TFRecordDataset.",
    "Both are deprecated. The dataset needs eager execution, so code that graph mode reaches keeps them.",
    before="for record in tf.python_io.tf_record_iterator(path): ...",
    after="for record in tf.data.TFRecordDataset(path).as_numpy_iterator(): ...",
)
COMPRESSION = Rule(
    "compression-type",
    "TFRecordCompressionType members become the strings that TF2 takes.",
    "tf.io has no TFRecordCompressionType.",
    before="tf.python_io.TFRecordCompressionType.GZIP",
    after='"GZIP"',
)
MODE_KEYS = Rule(
    "mode-keys",
    "ModeKeys members become the strings that they are.",
    "Estimator is gone after TF 2.15, and an input function that only compares modes does not need it.",
    before="if mode == tf.estimator.ModeKeys.TRAIN: ...",
    after='if mode == "train": ...',
)

_COMPRESSIONS = {"NONE": "", "ZLIB": "ZLIB", "GZIP": "GZIP"}
_MODES = {"TRAIN": "train", "EVAL": "eval", "PREDICT": "infer", "INFER": "infer"}


@rewrites_call(RECORD_ITERATOR, "python_io.tf_record_iterator", "io.tf_record_iterator")
def record_iterator(call: Call) -> str | None:
    if call.file.graph_mode or "traced" in ways_reached(call.file, call.node):
        return None
    compression = f", compression_type={_compression(call)}" if "options" in call else ""
    return f"{TF}.data.TFRecordDataset({call['path']}{compression}).as_numpy_iterator()"


def _compression(call: Call) -> str:
    argument = call.take("options")
    source = origin(call.file, argument)
    if _is_compression_name(call.file, source):
        return call["options"]
    if isinstance(source, ast.Call) and called(call.file, source) == "TFRecordOptions":
        kind = given(source, 0, "compression_type")
        if kind and _is_compression_name(call.file, origin(call.file, kind)):
            return hole(kind) if source is argument else f"{call['options']}.compression_type"
    return f"{TF}.io.TFRecordOptions.get_compression_type_string({call['options']})"


def _is_compression_name(file: File, node: ast.expr) -> bool:
    return isinstance(constant(file, node), str) or ".TFRecordCompressionType." in tf_name(file, node)


@rewrites_call(RECORD_ITERATOR, "train.summary_iterator")
def summary_iterator(call: Call) -> str | None:
    if call.file.graph_mode or call.module.index.scope_of(call.node).owner("map"):
        return None
    event = f"{stand_in('tensorflow.core.util.event_pb2')}.Event"
    return f"map({event}.FromString, {TF}.data.TFRecordDataset({call['path']}).as_numpy_iterator())"


@rewrites(*(f"python_io.TFRecordCompressionType.{name}" for name in _COMPRESSIONS))
def compression_type(use: Use) -> Plan | None:
    above = parent(use.node)
    if isinstance(above, ast.Subscript) and last_word(above.value) == "compression_type_map":
        return None
    return plan_name(COMPRESSION, use, f'"{_COMPRESSIONS[last_word(use.node)]}"')


@rewrites(*(f"{home}.ModeKeys.{mode}" for home in ("estimator", "contrib.learn") for mode in _MODES))
def mode_key(use: Use) -> Plan | None:
    if use.file.options.target != "latest" and use.symbol.startswith("estimator"):
        return None
    above = parent(use.node)
    if isinstance(above, ast.Compare) and isinstance(above.ops[0], ast.Is | ast.IsNot):
        return None
    return plan_name(MODE_KEYS, use, f'"{_MODES[use.symbol.rpartition(".")[2]]}"')
