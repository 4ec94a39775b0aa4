"""Keras's `pad_sequences`, which works on lists, where a dataset's elements are to be padded."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import External, Node, Seq, literal
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes import Encoding, Spec
from tf1migrate.analysis.shapes.arguments import argument, dtype_named, has
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.codemods.repairs import pad_values
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, Verdict, checks
from tf1migrate.codemods.repairs.members import CannotEdit
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

PAD_SEQUENCES = Rule(
    "pad-sequences",
    "pad_sequences inside a dataset's function becomes slicing and tf.pad.",
    "pad_sequences needs values, and a map function has only symbolic tensors. Its defaults are kept: it "
    "pads and truncates at the front, with zeros, and returns int32.",
    before="ids = pad_sequences([ids], maxlen=20)[0]",
    after="ids = tf.pad(tf.cast(ids, tf.int32), [[20, 0]])[-20:]",
    recipe="With a fixed length, slice and use tf.pad. To pad to the longest in a batch, use padded_batch.",
)
_PYTHON_TYPES = {"builtins.int": "int64", "builtins.float": "float64", "builtins.bool": "bool"}


@checks(Op.PAD_SEQUENCES)
def inside_map(site: CheckedCall) -> Verdict:
    node = site.node
    if not node.traced:
        return NoRepair.SOUND
    rows, source = argument(node, "sequences"), node.sources.get("sequences")
    target: ast.expr = site.call
    try:
        if (
            isinstance(rows, Seq)
            and isinstance(source, ast.List | ast.Tuple)
            and len(rows.items) == len(source.elts) == 1
        ):
            code = padding_code(node, hole(source.elts[0]), tensor(rows.items[0]), 0)
            above = parent(target)
            if (
                isinstance(above, ast.Subscript)
                and above.value is target
                and ast.unparse(above.slice) in ("0", "-1")
            ):
                target = above
            else:
                code += f"[{TF}.newaxis]"
        elif isinstance(rows, Node) and source:
            spec = tensor(rows)
            code = padding_code(node, hole(source), spec, 0 if spec.rank == 1 else 1)
        else:
            raise CannotEdit("its sequences are not one tensor")
    except CannotEdit as error:
        message = f"pad_sequences cannot read the tensors of a dataset's function, and {error}"
        return site.plan(PAD_SEQUENCES, Level.BLOCKED, f"{message}; use tf.pad here, or padded_batch")
    message = "pad_sequences cannot read the tensors of a dataset's function; it is now slicing and tf.pad"
    return site.plan(PAD_SEQUENCES, Level.REPAIRED, message, [Replace(target, code)])


def padding_code(call: Node, code: str, spec: Spec, axis: int) -> str:
    """What this call of pad_sequences does, along one axis of a tensor."""
    padding, truncating = call.constant("padding", "pre"), call.constant("truncating", "pre")
    if not has(call, "maxlen") or "maxlen" not in call.sources:
        raise CannotEdit("it has no maxlen")
    if {padding, truncating} - {"pre", "post"}:
        raise CannotEdit("the side that it pads or truncates is not known")
    if spec.encoding is Encoding.SPARSE and spec.rank == 1:
        code = f"{TF}.sparse.to_dense({code})"
    elif not spec.rank or spec.encoding is not Encoding.DENSE:
        raise CannotEdit(f"what it is given, {spec}, is not known to be dense and of one rank")
    size = hole(call.sources["maxlen"])

    def kept(side: str) -> str:
        return "[" + ":, " * axis + (f":{size}]" if side == "post" else f"-{size}:]")

    dtype = _dtype(call, spec)
    if truncating != padding:
        code += kept(truncating)
    if dtype != spec.dtype:
        code = pad_values.cast(code, dtype)
    # Padding by the whole length and cutting back needs no arithmetic on the tensor's size.
    amount = f"[0, {size}]" if padding == "post" else f"[{size}, 0]"
    amounts = ", ".join(amount if n == axis else "[0, 0]" for n in range(spec.rank or 0))
    return f"{TF}.pad({code}, [{amounts}]{_value(call, dtype)}){kept(padding)}"


def _dtype(call: Node, spec: Spec) -> str:
    given = argument(call, "dtype")
    name = given.name if isinstance(given, External) else f"builtins.{literal(given)}"
    if spec.dtype == "string" and name in ("builtins.object", "builtins.str"):
        return "string"
    dtype = (dtype_named(given) or _PYTHON_TYPES.get(name)) if has(call, "dtype") else "int32"
    if dtype is None or spec.dtype == "string":
        raise CannotEdit("the dtype that it should return is not known")
    return dtype


def _value(call: Node, dtype: str) -> str:
    if "value" not in call.arguments:
        return ""
    if (source := call.sources.get("value")) is None:
        raise CannotEdit("its value is hidden by `**`")
    given = call.constant("value")
    same = pad_values.converted(given, dtype)
    code = hole(source)
    if same is not None and pad_values.is_number(source):
        code = pad_values.scalar_code(same) if same else ""
    elif dtype != "string" and (same is None or type(given) not in (type(same), int) or dtype == "bool"):
        code = pad_values.cast(code, dtype)
    return code and f", constant_values={code}"
