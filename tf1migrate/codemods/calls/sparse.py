"""Calls that take or give sparse values: split strings, sets, and CTC's labels."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.support import modules
from tf1migrate.catalog.symbols import parameter_kinds
from tf1migrate.codemods.calls.call import Call, from_support, rewrites_call
from tf1migrate.codemods.calls.constants import constant, is_repeatable, project_uses
from tf1migrate.codemods.rules import RENAME, SUPPORT_CODE
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

STRING_SPLIT = Rule(
    "string-split",
    "String splitting keeps its separators and its sparse result.",
    "tf.string_split cuts at each character of the separator and skips empty tokens. tf.strings.split cuts "
    "at the whole separator, keeps them, and is ragged. The raw op is what TF1 ran.",
    before='tf.string_split([line], ",;").values',
    after='tf.raw_ops.StringSplit(input=[line], delimiter=",;").values',
)
SPARSE_TO_DENSE = Rule(
    "sparse-to-dense",
    "tf.sparse_to_dense becomes tf.sparse.to_dense, or the op behind it.",
    "tf.sparse.to_dense takes only a SparseTensor, and tf.scatter_nd has no default value.",
    before="tf.sparse_to_dense(s.indices, s.dense_shape, s.values)",
    after="tf.sparse.to_dense(s)",
)

_FIELDS = {"sparse_indices": "indices", "output_shape": "dense_shape", "sparse_values": "values"}


@rewrites_call(STRING_SPLIT, "string_split")
def string_split(call: Call) -> str | None:
    is_part = last_word(parent(call.node)) in ("values", "indices")
    if not is_part or "result_type" in call or call.file.stays_in_graph_mode:
        return from_support(
            call, "tf1_ops", "string_split", "source sep skip_empty delimiter result_type name"
        )
    delimiter = call.optional(call.first("sep", "delimiter"), '" "')
    options = call.keywords("skip_empty", "name")
    return f"{TF}.raw_ops.StringSplit(input={call['source']}, delimiter={delimiter}{options})"


@rewrites_call(STRING_SPLIT, "strings.split")
def strings_split(call: Call) -> str | None:
    result = constant(call.file, call.get("result_type"), "SparseTensor")
    if result not in ("SparseTensor", "RaggedTensor"):
        return None
    call.drop("result_type")
    ragged = call.to(f"{TF}.strings.split", "input sep maxsplit name", {"source": "input"})
    return f"{ragged}.to_sparse()" if result == "SparseTensor" else ragged


@rewrites_call(RENAME, "setdiff1d")
def set_difference(call: Call) -> str:
    """`tf.sets.difference` would sort the values, and give no places."""
    return call.to(f"{TF}.raw_ops.ListDiff", "* x y out_idx name", {"index_dtype": "out_idx"})


@rewrites_call(RENAME, "keras.backend.is_sparse")
def is_sparse(call: Call) -> str | None:
    """The symbolic inputs of a Keras model are sparse without being of this class."""
    has_model = project_uses(call.file, r"Input|InputLayer|Sequential")
    return None if has_model else f"isinstance({call['tensor']}, {TF}.SparseTensor)"


@rewrites_call(SUPPORT_CODE, "sparse_merge")
def sparse_merge(call: Call) -> str | None:
    return from_support(call, "tf1_ops", "sparse_merge", "sp_ids sp_values vocab_size name already_sorted")


@rewrites_call(SUPPORT_CODE, "nn.ctc_loss", "nn.ctc_beam_search_decoder")
def ctc(call: Call) -> str | None:
    """TF2 takes another class for the blank, and its beams do not merge repeats."""
    parameters = parameter_kinds(modules()["ctc"].parameters(call.short_name) or ())[0]
    return from_support(call, "ctc", call.short_name, " ".join(parameters))


@rewrites_call(SPARSE_TO_DENSE, "sparse_to_dense")
def sparse_to_dense(call: Call) -> str | None:
    fields = [call.get(name) for name in _FIELDS]
    owners = [field.value for field in fields if isinstance(field, ast.Attribute)]
    is_one_tensor = [*map(last_word, fields)] == [*_FIELDS.values()] and len({*map(ast.dump, owners)}) == 1
    if is_one_tensor and len(owners) == len(fields) and is_repeatable(owners[0]):
        call.drop(*_FIELDS)
        options = call.keywords("default_value", "validate_indices", "name")
        return f"{TF}.sparse.to_dense({hole(owners[0])}{options})"
    if call.file.stays_in_graph_mode:
        return None
    parameters = f"* {' '.join(_FIELDS)} default_value validate_indices name"
    default = call.optional("default_value", "0")
    return call.to(f"{TF}.raw_ops.SparseToDense", parameters, default_value=default)
