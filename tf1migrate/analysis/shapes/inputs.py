"""Specs of what input pipelines do: parsing, sparse tensors, strings, images and lookups."""

from __future__ import annotations

from dataclasses import replace

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, ValueKind, literal
from tf1migrate.analysis.shapes.arguments import argument, dtype_argument, has, listed, shape_named, size
from tf1migrate.analysis.shapes.infer import SEVERAL, infers, operand, result, spec_of, tensor
from tf1migrate.analysis.shapes.spec import ANY_ENCODING, Dim, Encoding, NestedSpec, Shape, Spec, Varying
from tf1migrate.catalog import operations

_STRING_RESULTS = {
    "strings.as_string": "string",
    "strings.regex_full_match": "bool",
    "strings.length": "int32",
    **{f"strings.to_hash_bucket{way}": "int64" for way in ("", "_fast", "_strong")},
}
_KERAS_LOOKUPS = ("StringLookup", "IntegerLookup")


@infers("feature")
def _feature(node: Node) -> NestedSpec:
    parser, declared = node.arguments["self"], node.arguments["spec"]
    if not (isinstance(parser, Node) and isinstance(declared, Node)):
        return None
    kind, dtype = declared.op.rpartition(".")[2], dtype_argument(declared, None)
    outer: Shape = ()
    if parser.op == "io.parse_example":
        outer = operand(parser).shape
    elif node.facts.get("in_sequence"):
        outer = (Varying(declared),)
    # In a batch of records, only the longest of them sets the size.
    length = None if parser.op == "io.parse_example" and outer != () else Varying(declared)
    inner = shape_named(argument(declared, "shape"))
    if kind == "VarLenFeature":
        return Spec(dtype, _joined(outer, (length,)), Encoding.SPARSE)
    if kind == "FixedLenSequenceFeature":
        return Spec(
            dtype, _joined(outer if node.facts.get("in_sequence") else _joined(outer, (length,)), inner)
        )
    if kind == "FixedLenFeature":
        count = size(argument(declared, "shape"))
        return Spec(dtype, _joined(outer, inner if count is None else (count,)))
    encoding = {"SparseFeature": Encoding.SPARSE, "RaggedFeature": Encoding.RAGGED | Encoding.DENSE}.get(kind)
    return Spec(dtype, None, encoding) if encoding else None


def _joined(outer: Shape, inner: Shape) -> Shape:
    return None if outer is None or inner is None else outer + inner


@infers("sparse.to_dense .to_tensor")
def _to_dense(node: Node) -> Spec:
    spec = operand(node, "sp_input", "self")
    return Spec(spec.dtype, None if node.op == ".to_tensor" and len(node.arguments) > 1 else spec.shape)


@infers("sparse_to_dense")
def _scattered(node: Node) -> Spec:
    given = argument(node, "output_shape")
    is_own = isinstance(given, Node) and given.op == Op.ATTRIBUTE and given.constant("key") == "dense_shape"
    shape = operand(given, "self").shape if is_own and isinstance(given, Node) else shape_named(given)
    return Spec(operand(node, "sparse_values").dtype, shape)


@infers("sparse.SparseTensor")
def _sparse_tensor(node: Node) -> Spec:
    return Spec(operand(node, "values").dtype, shape_named(argument(node, "dense_shape")), Encoding.SPARSE)


@infers("sparse.reorder sparse.reshape sparse.reset_shape sparse.retain sparse.slice sparse.transpose")
@infers("sparse.from_dense sparse.expand_dims sparse.softmax")
def _stays_sparse(node: Node) -> Spec:
    spec = operand(node)
    return Spec(spec.dtype, spec.shape if node.op == "sparse.reorder" else None, Encoding.SPARSE)


@infers("sparse.to_indicator sparse.sparse_dense_matmul sparse.reduce_sum sparse.reduce_max")
def _from_sparse(node: Node) -> NestedSpec:
    return None if has(node, "output_is_sparse") else Spec()


@infers("ragged.constant")
def _ragged_constant(node: Node) -> Spec:
    rows = operand(node)
    ragged_rank = node.constant("ragged_rank")
    if not (rows.rank == 2 and ragged_rank is None or ragged_rank == 1):
        return Spec(dtype_argument(node, rows.dtype), None, Encoding.DENSE | Encoding.RAGGED)
    shape = rows.shape
    if shape and len(shape) > 1 and shape[1] is None:
        shape = (shape[0], Varying(node), *shape[2:])
    return Spec(dtype_argument(node, rows.dtype), shape, Encoding.RAGGED)


@infers("attribute")
def _attribute(node: Node) -> NestedSpec:
    owner, name = node.arguments["self"], node.constant("key")
    spec = spec_of(owner)
    if isinstance(owner, Node) and SEVERAL.fullmatch(owner.op):
        return Spec()
    if not isinstance(spec, Spec) or spec.encoding is not Encoding.SPARSE:
        is_ragged = isinstance(spec, Spec) and Encoding.RAGGED in spec.encoding
        return Spec(encoding=ANY_ENCODING) if is_ragged and name == "values" else None
    count = Varying(spec.varying[0].origin) if spec.varying else None
    parts = {
        "values": Spec(spec.dtype, (count,)),
        "indices": Spec("int64", (count, spec.rank)),
        "dense_shape": Spec("int64", (spec.rank,)),
    }
    return parts.get(name)


@infers("string_split strings.split strings.bytes_split strings.unicode_split strings.unicode_decode")
def _split(node: Node) -> Spec:
    text = operand(node, "source", "input").shape
    dtype = "int32" if node.op.endswith("decode") else "string"
    is_tf1_form = node.op == "string_split" or node.op == "strings.split" and not node.facts.get("is_tf2")
    if is_tf1_form and has(node, "result_type"):
        return Spec(dtype, None, ANY_ENCODING)
    if is_tf1_form:
        rows = (1,) if text == () else text if text and len(text) == 1 else (None,)
        return Spec(dtype, (*rows, _pieces(node) if rows == (1,) else None), Encoding.SPARSE)
    if text is None:
        return Spec(dtype, None, Encoding.DENSE | Encoding.RAGGED)
    return Spec(dtype, (*text, None), Encoding.RAGGED) if text else Spec(dtype, (_pieces(node),))


def _pieces(node: Node) -> Dim:
    is_fixed = has(node, "maxsplit") or literal(argument(node, "source", "input")) is not ...
    return None if is_fixed else Varying(node)


@infers(" ".join(_STRING_RESULTS) + " strings.to_number")
def _of_each_string(node: Node) -> Spec:
    dtype = _STRING_RESULTS.get(node.op) or dtype_argument(node, "float32", "out_type")
    return result(node, Spec(dtype, operand(node).shape))


@infers("io.read_file io.serialize_tensor io.encode_jpeg image.encode_png")
def _one_string(node: Node) -> Spec:
    return Spec("string", None if "png" in node.op else ())


@infers("strings.join strings.reduce_join strings.substr substr strings.format")
def _some_strings(node: Node) -> Spec:
    return result(node, Spec("string"))


@infers("io.parse_tensor")
def _parse_tensor(node: Node) -> Spec:
    return Spec(dtype_argument(node, None, "out_type"))


@infers("decode_raw")
def _decode_raw(node: Node) -> Spec:
    text = operand(node, "input_bytes", "bytes").shape
    return Spec(dtype_argument(node, None, "out_type"), _joined(text, (None,)))


@infers("io.decode_csv")
def _decode_csv(node: Node) -> NestedSpec:
    defaults, shape = listed(argument(node, "record_defaults")), operand(node).shape
    return None if defaults is None else [Spec(tensor(default).dtype, shape) for default in defaults]


@infers(*operations.IMAGE_DECODERS)
def _decode_image(node: Node) -> Spec:
    is_still = node.op != "io.decode_image" or node.constant("expand_animations") is False
    channels = None if node.op == "io.decode_image" else size(argument(node, "channels")) or None
    return Spec(dtype_argument(node, "uint8"), (None, None, channels) if is_still else None)


@infers("image.resize_images image.resize_with_crop_or_pad image.resize_bilinear")
def _resize(node: Node) -> Spec:
    image = operand(node)
    sizes = shape_named(argument(node, "size")) or (None, None)
    # TF1 hands back an image that already has the size asked for, in its own dtype.
    is_float = image.dtype == "float32" or node.facts.get("is_tf2") and not has(node, "method")
    dtype = "float32" if is_float or node.op == "image.resize_bilinear" else None
    if node.op == "image.resize_with_crop_or_pad":
        dtype, sizes = (
            image.dtype,
            tuple(size(argument(node, f"target_{side}")) for side in ("height", "width")),
        )
    if has(node, "preserve_aspect_ratio"):
        sizes = (None, None)
    return Spec(
        dtype, (*image.shape[:-3], *sizes, image.shape[-1]) if image.shape and image.rank in (3, 4) else None
    )


@infers("image.random_crop")
def _random_crop(node: Node) -> Spec:
    return Spec(operand(node).dtype, shape_named(argument(node, "size")))


@infers("image.rgb_to_grayscale image.grayscale_to_rgb")
def _recolor(node: Node) -> Spec:
    image = operand(node)
    return Spec(image.dtype, image.shape and (*image.shape[:-1], 3 if node.op.endswith("rgb") else 1))


@infers("image.per_image_standardization")
def _standardize(node: Node) -> Spec:
    image = operand(node)
    return Spec("float32" if image.dtype == "float32" else None, image.shape)


@infers(".size")
def _table_size(node: Node) -> NestedSpec:
    return (
        Spec("int64", ()) if getattr(node.arguments["self"], "value_kind", None) is ValueKind.TABLE else None
    )


@infers(".lookup")
def _lookup(node: Node) -> NestedSpec:
    table = node.arguments["self"]
    if not isinstance(table, Node) or table.value_kind is not ValueKind.TABLE:
        return None
    return replace(operand(node, "keys"), dtype=_table_values(table))


def _table_values(table: Node) -> str | None:
    if not table.op.endswith("HashTable"):
        return "string" if "to_string" in table.op else "int64"
    initializer = argument(table, "initializer")
    if not isinstance(initializer, Node):
        return None
    values = argument(initializer, "values")
    return dtype_argument(
        initializer, tensor(values).dtype if has(initializer, "values") else None, "value_dtype"
    )


@infers(".vocabulary_size .vocab_size")
def _vocabulary_size(node: Node) -> NestedSpec:
    """A Python int, except in a graph."""
    return None if node.traced else Spec("int32", ())


@infers(".__call__")
def _layer_call(node: Node) -> NestedSpec:
    layer = node.arguments["self"]
    if not (isinstance(layer, Node) and layer.op.endswith(_KERAS_LOOKUPS)):
        return None
    is_plain = not has(layer, "output_mode", "invert", "sparse")
    return replace(operand(node, "0", "inputs"), dtype="int64") if is_plain else None


@infers("pad_sequences")
def _pad_sequences(node: Node) -> NestedSpec:
    """It cannot take a tensor. This is the spec of what it is asked for."""
    rows = operand(node, "sequences").shape
    axis = min(len(rows or ()) - 1, 1)
    shape = rows and (*rows[:axis], size(argument(node, "maxlen")), *rows[axis + 1 :])
    return Spec(dtype_argument(node, "int32"), shape or None)
