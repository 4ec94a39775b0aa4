"""Specs of the components of a dataset's element."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Map,
    Node,
    Seq,
    Unknown,
    Value,
    literal,
    members,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.shapes.arguments import argument, changed_since, dtype_named, has, shape_named, size
from tf1migrate.analysis.shapes.data import data_spec, is_array
from tf1migrate.analysis.shapes.infer import infers, spec_of, steady, tensor
from tf1migrate.analysis.shapes.spec import Encoding, NestedSpec, Spec, Varying, agreed, join, map_specs

BATCHING = ("batch", "map_and_batch", "batch_and_drop_remainder")
PADDING = ("padded_batch", "padded_batch_and_drop_remainder", "bucket_by_sequence_length")
_LINES = ("TFRecordDataset", "TextLineDataset", "FixedLengthRecordDataset", "list_files")


def step_name(dataset: Node) -> str:
    """`map`, `from_generator`, `TFRecordDataset`..."""
    return dataset.op.rpartition(".")[2]


def part_at(structure: Value, path: tuple[object, ...]) -> Value | None:
    """The part of an argument that belongs to one component."""
    for key in path:
        if isinstance(structure, Map) and key in structure.entries:
            structure = structure.entries[key].value
        elif isinstance(structure, Seq) and structure.exact and key in range(len(structure.items)):
            assert isinstance(key, int)
            structure = structure.items[key]
        else:
            return None
    return structure


def row_lengths(rows: Value) -> set[int | None]:
    """The lengths of the members of a list; None for those that are not known."""
    return {_length(row) for row in rows.items} if isinstance(rows, Seq) else set()


def _length(row: Value) -> int | None:
    if isinstance(row, Seq):
        return len(row.items) if row.exact else None
    spec = data_spec(row)
    return spec.shape[0] if spec and spec.shape and isinstance(spec.shape[0], int) else None


def listed_rows(value: Value) -> Value:
    """The list itself, where NumPy was given uneven rows and could only make an array of objects."""
    origin = value.origin if isinstance(value, Unknown) and not value.changes else None
    if origin is None or origin.name not in ("numpy.array", "numpy.asarray"):
        return value
    rows = origin.argument(0, "object")
    return rows if is_uneven(rows) and not changed_since(rows, origin.time) else value


def array_dtype(rows: Value) -> str | None:
    """The dtype that a list of NumPy arrays has throughout."""
    return agreed([tensor(row).dtype if is_array(row) else None for row in members(rows)])


def is_uneven(rows: Value) -> bool:
    is_whole = isinstance(rows, Seq) and rows.exact and rows.kind == "list"
    return is_whole and len(row_lengths(rows) - {None}) > 1


def is_ragged_row(component: Value) -> bool:
    """A slice of a ragged matrix is an ordinary tensor, but until a map, tf.data batches it as ragged."""
    while isinstance(component, Node) and component.op in (Op.COMPONENT, Op.CHOICE):
        if component.op == Op.CHOICE:
            return any(map(is_ragged_row, nodes_in(component.arguments["options"])))
        name = step_name(nodes_in(component.arguments["dataset"])[0])
        component = component.arguments.get("of", Unknown())
        if name == "from_tensor_slices":
            return (
                getattr(component, "op", "") == "ragged.constant"
                and tensor(component).encoding is Encoding.RAGGED
            )
        if name in ("map", *BATCHING, *PADDING):
            break
    return False


@infers("component")
def _component(node: Node) -> NestedSpec:
    dataset, of = node.arguments["dataset"], node.arguments.get("of")
    assert isinstance(dataset, Node)
    name = step_name(dataset)
    if node.inputs:
        return _read(node)
    if name in _LINES or name in ("range", "Counter"):
        return (
            Spec("string", ())
            if name in _LINES
            else Spec(None if has(dataset, "output_type", "dtype") else "int64", ())
        )
    if of is None or changed_since(of, dataset.time):
        return None
    if name in ("from_generator", "structure"):
        return _declared(dataset, of, node.facts["path"])
    found = _converted(of, is_whole=not node.facts["path"])
    if name == "from_tensor_slices" and is_uneven(listed_rows(of)):
        # TensorFlow refuses these; this is the spec of the rows themselves.
        rows = tensor(listed_rows(of))
        return Spec(
            array_dtype(listed_rows(of)) or rows.dtype, rows.shape and (Varying(dataset), *rows.shape[2:])
        )
    if name == "concatenate":
        others = [n.facts["element"] for n in nodes_in(argument(dataset, "dataset")) if "element" in n.facts]
        twin = part_at(others[0], node.facts["path"]) if others else None
        return join([found, spec_of(twin) if twin else None])
    return map_specs(found, partial(_transformed, dataset, node))


def _read(node: Node) -> NestedSpec:
    found = spec_of(node.arguments["of"]) if "of" in node.arguments else None
    if node.inputs[0].facts["iterator"].facts["style"] in ("one_shot", "initializable"):
        return found
    return map_specs(found, lambda spec: replace(spec, shape=None))  # other datasets may feed it


def _converted(value: Value, is_whole: bool) -> NestedSpec:
    if isinstance(value, Seq):
        return tensor(value) if value.kind == "list" and not (is_whole and nodes_in(value)) else None
    found = spec_of(value)
    return None if isinstance(found, list) else found


def _transformed(dataset: Node, component: Node, spec: Spec) -> NestedSpec:
    name, path = step_name(dataset), component.facts["path"]
    if name == "from_tensor_slices" and is_ragged_row(component):
        return Spec(spec.dtype, spec.shape and spec.shape[1:])
    if name in BATCHING and is_ragged_row(component.arguments["of"]):
        return Spec(spec.dtype, None, Encoding.RAGGED)
    if name in ("from_tensor_slices", "unbatch"):
        encoding = spec.encoding | Encoding.DENSE if Encoding.RAGGED in spec.encoding else spec.encoding
        return Spec(spec.dtype, spec.shape[1:] if spec.shape else None, encoding)
    if name == "filter":
        return steady(spec) if _may_fix_lengths(dataset.facts["result"]) else spec
    if name == "ragged_batch":
        return Spec(spec.dtype, None, spec.encoding | Encoding.RAGGED)
    if name not in BATCHING + PADDING:
        return spec
    is_full = name.endswith("drop_remainder") or dataset.constant("drop_remainder") is True
    count = size(argument(dataset, "batch_size")) if is_full else None
    shape = steady(spec).shape
    if name in PADDING and has(dataset, "padded_shapes"):
        given = part_at(argument(dataset, "padded_shapes"), path)
        shape = shape_named(given) if given else None
    elif name == "bucket_by_sequence_length":
        shape = shape and (None,) * len(shape)
    encoding = Encoding.DENSE if name in PADDING else spec.encoding
    return Spec(spec.dtype, None if shape is None else (count, *shape), encoding)


def _may_fix_lengths(predicate: Value | None) -> bool:
    if not isinstance(predicate, Node):
        return True
    made_here = [n for n in upstream([predicate]) if n.traced and n.op != Op.COMPONENT]
    is_hidden = any(
        isinstance(v, Unknown) and n.op.startswith(("math.logical", "operator.Bit"))
        for n in made_here
        for v in n.arguments.values()
    )
    return is_hidden or any(
        n.op in ("math.equal", "py_func", "py_function", "numpy_function", "math.logical_not")
        for n in made_here
    )


def _declared(dataset: Node, declared: Value, path: tuple[object, ...]) -> NestedSpec:
    if isinstance(declared, Node) and declared.op == "TensorSpec":
        dtype = dtype_named(argument(declared, "dtype")) if has(declared, "dtype") else "float32"
        stated: Value | None = argument(declared, "shape")
    elif dtype := dtype_named(declared):
        stated = part_at(argument(dataset, "output_shapes"), path)
    else:
        return None
    shape = shape_named(stated) if stated else None
    is_open = (
        isinstance(stated, Seq) and shape and literal(stated.items[0]) is None or isinstance(stated, Node)
    )
    if shape and shape[0] is None and is_open and _yields_uneven(dataset, path):
        shape = (Varying(dataset), *shape[1:])
    return Spec(dtype, shape)


def _yields_uneven(dataset: Node, path: tuple[object, ...]) -> bool:
    """Whether a generator is seen to yield lists of several lengths. None in a shape alone says little."""
    yielded = dataset.facts.get("yields")
    parts = [part_at(item, path) for item in yielded.items] if isinstance(yielded, Seq) else []
    rows = Seq([part for part in parts if part is not None])
    return is_uneven(rows) or any(isinstance(row, Seq) and not row.exact and row.merged for row in rows.items)
