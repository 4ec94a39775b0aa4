"""Variables, collections, placeholders and iterator reads in their TF2 forms."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.graph.values import External, Node, Role, Seq, literal, nodes_in
from tf1migrate.analysis.specs import dtype_of
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.drafts import default_of
from tf1migrate.codemods.lift.layout import operand
from tf1migrate.codemods.lift.slices import SliceWriter
from tf1migrate.codemods.lift.writer import NOTHING, TRANSLATORS, Writer, translates
from tf1migrate.core.imports import TF

_PENALTIES = {
    "l2_regularizer": f"{TF}.nn.l2_loss({{}})",
    "l1_regularizer": f"{TF}.reduce_sum({TF}.abs({{}}))",
    "l2": f"{TF}.reduce_sum({TF}.square({{}}))",
    "l1": f"{TF}.reduce_sum({TF}.abs({{}}))",
}


def only(node: Node, allowed: str) -> None:
    """Refuse a call with arguments that its new form has no place for."""
    names = {"self", "name", "use_locking", *allowed.split()}
    if extra := next(
        (name for name, value in node.arguments.items() if name not in names and literal(value) is not None),
        None,
    ):
        raise Blocked(node, f"the argument `{extra}` has no exact TF2 form here")


def initial_value(writer: Writer, variable: Node, shape: str | None, dtype: str | None) -> str:
    if variable.facts["symbol"] == "Variable":
        return writer.argument(variable, "initial_value") or NOTHING
    if variable.facts["symbol"] != "get_variable":
        return "0"
    given, code = variable.arguments.get("initializer"), writer.argument(variable, "initializer")
    is_callable = isinstance(given, External) or isinstance(given, Node) and given.role is Role.OBJECT
    if code and not is_callable:
        if "shape" in variable.arguments and literal(variable.arguments["shape"]) is not None:
            raise Blocked(variable, "it is not known what kind of initializer this variable has")
        return code
    if shape is None:
        raise Blocked(variable, "this variable has no shape")
    if code is None:
        kind = dtype_of(variable) if dtype else "float32"
        if kind is None:
            raise Blocked(variable, "the default initializer depends on the dtype, which is not known")
        code = (
            f"{TF}.keras.initializers.GlorotUniform()"
            if kind.startswith("float")
            else f"{TF}.zeros_initializer()"
        )
    if plain := _filled_tensor(writer, variable, code, shape, dtype):
        return plain
    code += "()" * isinstance(given, External)
    if (
        isinstance(variable.constant("shape"), int)
        or variable.constant("shape") is ...
        and not isinstance(variable.arguments["shape"], Seq)
    ):
        shape = (
            f"[{shape}]"
            if isinstance(variable.constant("shape"), int) and not shape.endswith(".shape")
            else f"{TF}.TensorShape({shape})"
        )
    return writer.call(operand(code), [shape, dtype or f"{TF}.float32"], variable.expression)


def _filled_tensor(
    writer: Writer, variable: Node, initializer: str, shape: str, dtype: str | None
) -> str | None:
    """`tf.zeros(shape)` reads better than an initializer that is called on the spot."""
    given = variable.arguments.get("initializer")
    if not isinstance(variable.arguments.get("shape"), Seq) and not shape.endswith(".shape"):
        return None
    if match := re.fullmatch(r"[\w.]+\.(zeros|ones)_initializer(\(\))?", initializer):
        return f"{TF}.{match[1]}({', '.join(filter(None, [shape, dtype]))})"
    if isinstance(given, Node) and given.op == "initializers.constant" and dtype is None:
        value = given.sources.get("value")
        if isinstance(value, ast.Constant) and type(value.value) is float:
            return f"{TF}.fill({shape}, {value.value!r})"
    return None


@translates("variable")
def _variable(writer: Writer, node: Node) -> str | None:
    symbol, shared = node.facts["symbol"], writer.shared
    reshaped = [
        other
        for other in shared.staging.users.get(node, ())
        if other.op == "assign"
        and other.constant("validate_shape", True) is not True
        and node in other.facts["writes"]
    ]
    options = (
        [f"shape={TF}.TensorShape(None)"]
        if reshaped or node.constant("validate_shape", True) is False
        else []
    )
    if symbol == "Variable":
        if not options and "collections" not in node.arguments:
            return None
        only(node, "initial_value trainable collections validate_shape dtype")
        kept = writer.keywords(node, "trainable name dtype")
        return writer.call(
            f"{TF}.Variable", [initial_value(writer, node, None, None), *kept, *options], node.expression
        )
    if symbol != "get_variable":
        name = shared.string("global_step", node.expression)
        return f"{TF}.Variable(0, dtype={TF}.int64, trainable=False, name={name})"
    only(node, "shape dtype initializer regularizer trainable collections validate_shape use_resource")
    shape, dtype = writer.argument(node, "shape"), writer.argument(node, "dtype")
    value = initial_value(writer, node, shape, dtype)
    options += [f"dtype={dtype}"] if dtype and shape is None else []
    names = {other.facts["name"] for other in writer.nodes(node.expression) if other.op == "variable"}
    name = (
        shared.string(node.facts["name"], node.expression)
        if len(names) == 1 and None not in names
        else writer.argument(node, "name")
    )
    return writer.call(
        f"{TF}.Variable",
        [value, *writer.keywords(node, "trainable"), f"name={name}", *options],
        node.expression,
    )


@translates("assign")
def _assign(writer: Writer, node: Node) -> str | None:
    if node.constant("validate_shape", True) is True:
        return None
    return f"{operand(writer.argument(node, 'ref') or '')}.assign({writer.argument(node, 'value')})"


@translates("attribute", ".get_shape")
def _static_shape(writer: Writer, node: Node) -> str | None:
    """A variable of open shape no longer knows the shape that it started with."""
    owner = node.arguments["self"]
    is_shape = node.op == ".get_shape" or node.constant("key") == "shape"
    if not (is_shape and isinstance(owner, Node) and owner.role is Role.VARIABLE):
        return None
    if not any(
        user.op == "assign" and user.constant("validate_shape", True) is not True
        for user in writer.staging.users[owner]
    ):
        return None
    if any(run.time < node.time for run in writer.shared.trace.runs) or node in writer.staging.evaluated:
        raise Blocked(node, "this reads the first shape of a variable whose shape changes")
    holder = node.expression.func if isinstance(node.expression, ast.Call) else node.expression
    return f"{writer.text(holder.value)}.read_value().shape"  # type: ignore[attr-defined]


@translates("initialized_value")
def _initialized_value(writer: Writer, node: Node) -> str:
    return f"{writer.text(node.expression.func.value)}.read_value()"  # type: ignore[attr-defined]


@translates("reuse")
def _reuse(writer: Writer, node: Node) -> str | None:
    if node.facts["of"].role is Role.LAYER:
        return TRANSLATORS["weights"](writer, node)
    return writer.reach(node.facts["of"], node.step.frame, node.time, node.expression)


@translates("collection")
def _collection(writer: Writer, node: Node) -> str:
    members, near = Seq(node.facts["members"], exact=node.facts["exact"]), node.expression
    if all(isinstance(member, Node) and member.role is Role.VARIABLE for member in members.items):
        if any("metric" in member.facts for member in nodes_in(members)):
            raise Blocked(node, "the variables of a metric are used directly")
        return writer.variable_list(members, node.step.frame, node.time, near)
    return _members(writer, node)


@translates("total_loss")
def _total_loss(writer: Writer, node: Node) -> str:
    return f"{TF}.add_n({_members(writer, node)})" if node.facts["members"] else f"{TF}.constant(0.0)"


def _members(writer: Writer, node: Node) -> str:
    if not node.facts["exact"]:
        raise Blocked(node, "it is not known what this collection holds")
    texts = [
        _penalty(writer, member) if getattr(member, "op", "") == "penalty"
        else writer.reach(member, node.step.frame, node.time, node.expression)
        for member in node.facts["members"]
    ]  # fmt: skip
    return f"[{writer.call('', texts, node.expression)[1:-1]}]"


def _penalty(writer: Writer, node: Node) -> str:
    regularizer, place = node.facts["regularizer"], (node.step.frame, node.time, node.expression)
    variable = writer.reach(node.inputs[0], *place)
    form = _PENALTIES.get(regularizer.op.rpartition(".")[2]) if isinstance(regularizer, Node) else None
    scale = next(iter(regularizer.arguments.values()), None) if form else None
    is_named = writer.find(regularizer, node.step.frame, node.time) and (scale is None or literal(scale) != 0)
    if form and scale and not is_named:
        return f"{writer.reach(scale, *place)} * {form.format(variable)}"
    return f"{writer.reach(regularizer, *place)}({variable})"


@translates("close", "alias", "scope", "collect")
def _nothing(writer: Writer, node: Node) -> str:
    if node.op == "collect":
        raise Blocked(node, "this adds to a collection in the middle of a step")
    return NOTHING


@translates("placeholder")
def _placeholder(writer: Writer, node: Node) -> str:
    if not isinstance(writer, SliceWriter) or len(writer.nodes(node.expression)) > 1:
        raise Blocked(node, "placeholders are made in a loop, or in the middle of other code")
    request = writer.request
    if not writer.is_needed(node):
        return NOTHING
    if node.facts["symbol"] == "sparse_placeholder":
        raise Blocked(node, "sparse placeholders are not lifted")
    has_default, is_fed = "input" in node.arguments, node in request.fed
    code = (
        writer.parameter(node)
        if is_fed or default_of(node) is not ...
        else writer.argument(node, "input") or ""
    )
    if node in request.flags:
        return code
    dtype = f"{TF}.{known}" if has_default and (known := dtype_of(node)) else writer.argument(node, "dtype")
    if dtype is None:
        raise Blocked(node, "the dtype of this placeholder is not known")
    code = f"{TF}.convert_to_tensor({code}, {dtype})"
    shape = writer.argument(node, "shape")
    shape = f"{TF}.TensorShape({shape})" if isinstance(node.constant("shape"), int) else shape
    return f"{TF}.ensure_shape({code}, {shape})" if shape else code


@translates("get_next")
def _get_next(writer: Writer, node: Node) -> str:
    if (
        not isinstance(writer, SliceWriter)
        or sum(n.op == "get_next" for n in writer.nodes(node.expression)) > 1
    ):
        raise Blocked(node, "`get_next` is called in a loop, or in the middle of other code")
    if node in writer.request.supplied:
        return writer.parameter(node)
    iterator = writer.request.iterators.get(node)
    if iterator is None:
        raise Blocked(node, "this shares a statement with what a run needs, but that run takes no element")
    writer.rebinds |= iterator.facts["style"] != "one_shot"
    return f"{writer.reach(iterator, node.step.frame, node.time, node.expression)}.get_next()"
