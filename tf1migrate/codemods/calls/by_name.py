"""Dtypes and kinds of compression that a program looks up with `getattr`, by a name from its settings."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import call_of
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.constants import origin
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

LOOKUP_BY_NAME = Rule(
    "lookup-by-name",
    "A dtype or a compression type that getattr looks up is looked up in TF2.",
    "TF2 has every dtype under its old name, and takes strings for compression.",
    before="tf.cast(x, getattr(tf, name))\ngetattr(tf.python_io.TFRecordCompressionType, kind)",
    after='tf.cast(x, getattr(tf, name))\n{"NONE": "", "ZLIB": "ZLIB", "GZIP": "GZIP"}[kind]',
)
_DTYPE_PARAMETERS = ("dtype", "out_type", "output_type", "Tout")


@scans_file
def lookups_by_name(file: File) -> list[Plan]:
    module, plans = file.module, []
    calls = [call_of(read) for read, _ in module.index.reads.get("getattr", ())] if file.is_tf1 else []
    dtypes = set(_dtypes(file)) if calls else set()
    for call in (call for call in calls if call and len(call.args) == 2):
        owner, name = file.names.resolve(call.args[0]) or "", hole(call.args[1])
        if owner.startswith("tensorflow.") and owner.endswith(".TFRecordCompressionType"):
            code = f'{{"NONE": "", "ZLIB": "ZLIB", "GZIP": "GZIP"}}[{name}]'
        elif owner in ("tensorflow", "tensorflow.compat.v1") and call in dtypes:
            code = f"getattr({TF}, {name})"
        else:
            continue
        finding = LOOKUP_BY_NAME.finding(
            Level.MIGRATED, module.location(call), "this is now looked up in TF2"
        )
        plans.append(Plan(LOOKUP_BY_NAME.name, {module.path: [Replace(call, code)]}, [finding]))
    return plans


def _dtypes(file: File) -> Iterator[ast.expr]:
    """The expressions whose values go to a dtype parameter of TensorFlow's."""
    for mention in mentions(file.names.project, file.module):
        if mention.call and (symbol := mention.name.symbol) and symbol.parameters:
            given = bind(symbol.parameters, mention.call) or {}
            yield from (origin(file, given[name]) for name in _DTYPE_PARAMETERS if name in given)
