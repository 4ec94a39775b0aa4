"""Variables in their TF2 forms."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import External, Node, Seq, ValueKind, literal, nodes_in
from tf1migrate.analysis.shapes import dtype_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import operand, string
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF


def initial_value(writer: Writer, variable: Node, shape: str | None, dtype: str | None) -> str:
    if variable.facts["symbol"] == "Variable":
        return writer.argument(variable, "initial_value") or NOTHING
    if variable.facts["symbol"] != "get_variable":
        return "0"
    given, code = variable.arguments.get("initializer"), writer.argument(variable, "initializer")
    if code is None and (scope := variable.facts["initializing_scope"]):
        given, code = scope.arguments["initializer"], scope_initializer(writer, variable, scope)
    is_callable = (
        isinstance(given, External) or isinstance(given, Node) and given.value_kind is ValueKind.OBJECT
    )
    if code and not is_callable:
        if "shape" in variable.arguments and literal(variable.arguments["shape"]) is not None:
            raise Obstacle.VARIABLE_CREATION.at(
                variable, "it is not known what kind of initializer this variable has"
            )
        return code
    if shape is None:
        raise Obstacle.VARIABLE_CREATION.at(variable, "this variable has no shape")
    if code is None:
        kind = dtype_of(variable) if dtype else "float32"
        if kind is None:
            raise Obstacle.VARIABLE_CREATION.at(
                variable, "the default initializer depends on the dtype, which is not known"
            )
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
    return templates.call(operand(code), [shape, dtype or f"{TF}.float32"])


def scope_initializer(writer: Writer, variable: Node, scope: Node) -> str:
    source, place = scope.sources["initializer"], (variable.step.frame, variable.time, variable.expression)
    names = (node for node in ast.walk(source) if isinstance(node, ast.Name))
    is_plain = all(
        isinstance(value, External) for name in names for value in writer.program.trace.values(name)
    )
    if is_plain and scope.step.frame.module is variable.step.frame.module:
        return writer.text(source)
    return writer.reach(scope.arguments["initializer"], *place)


def _filled_tensor(
    writer: Writer, variable: Node, initializer: str, shape: str, dtype: str | None
) -> str | None:
    """`tf.zeros(shape)` reads better than an initializer that is called on the spot."""
    given = variable.arguments.get("initializer")
    if not isinstance(variable.arguments.get("shape"), Seq) and not shape.endswith(".shape"):
        return None
    for filling in ("zeros", "ones"):
        is_given = (
            isinstance(given, Node)
            and given.op in (f"{filling}_initializer", f"initializers.{filling}")
            and not given.arguments
        )
        is_named = isinstance(given, External) and given.name.endswith(f".{filling}_initializer")
        is_written = not isinstance(variable.sources.get("initializer"), ast.Name)
        if (is_given or is_named) and is_written or initializer == f"{TF}.{filling}_initializer()":
            return f"{TF}.{filling}({', '.join(filter(None, [shape, dtype]))})"
    if isinstance(given, Node) and given.op == "initializers.constant" and dtype is None:
        value = given.sources.get("value")
        if isinstance(value, ast.Constant) and type(value.value) is float:
            return f"{TF}.fill({shape}, {value.value!r})"
    return None


@checks(Op.VARIABLE)
def _check_variable(program: TracedProgram, node: Node) -> None:
    if node.traced:
        raise Obstacle.VARIABLE_CREATION.at(node, "a variable is made inside a dataset's function")
    if "owner" in node.facts:
        return
    if program.staging.per_run.intersection(nodes_in(*node.arguments.values())):
        raise Obstacle.VARIABLE_CREATION.at(node, "a variable's first value or its shape depends on a run")
    if node.facts["symbol"] == "get_variable":
        only(node, "shape dtype initializer regularizer trainable collections validate_shape use_resource")


@translates(Op.VARIABLE)
def _variable(writer: Writer, node: Node) -> str | None:
    symbol, program = node.facts["symbol"], writer.program
    reshaped = [
        other
        for other in program.staging.users.get(node, ())
        if other.op == Op.ASSIGN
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
        return templates.call(f"{TF}.Variable", [initial_value(writer, node, None, None), *kept, *options])
    if symbol != "get_variable":
        name = string("global_step")
        return f"{TF}.Variable(0, dtype={TF}.int64, trainable=False, name={name})"
    shape, dtype = writer.argument(node, "shape"), writer.argument(node, "dtype")
    value = initial_value(writer, node, shape, dtype)
    options += [f"dtype={dtype}"] if dtype and shape is None else []
    names = {other.facts["name"] for other in writer.nodes(node.expression) if other.op == Op.VARIABLE}
    name = (
        string(tf1_name)
        if (tf1_name := node.facts["name"]) is not None and len(names) == 1
        else writer.argument(node, "name") or ""
    )
    return templates.call(
        f"{TF}.Variable", [value, *writer.keywords(node, "trainable"), f"name={name}", *options]
    )


@checks(Op.ASSIGN)
def _check_assign(_: TracedProgram, node: Node) -> None:
    if "scatter" in node.facts["symbol"] and any(map(is_lazy, node.facts["writes"])):
        raise Obstacle.VARIABLE_CREATION.at(
            node, "the rows of a Keras layer's variable cannot be assigned one by one"
        )


@translates(Op.ASSIGN)
def _assign(writer: Writer, node: Node) -> str | None:
    if node.constant("validate_shape", True) is True:
        return None
    return f"{operand(writer.argument(node, 'ref') or '')}.assign({writer.argument(node, 'value')})"


@translates(Op.ATTRIBUTE, ".get_shape")
def _static_shape(writer: Writer, node: Node) -> str | None:
    """A variable of open shape no longer knows the shape that it started with."""
    owner = node.arguments["self"]
    if node.constant("key") == "value" and isinstance(owner, Node) and owner.value_kind is ValueKind.SHAPE:
        return writer.text(node.receiver_source)  # a dimension is a plain number now
    if node.op == ".get_shape" and _is_of_a_layer(writer, node):
        return f"{writer.text(node.receiver_source)}.shape"
    is_shape = node.op == ".get_shape" or node.constant("key") == "shape"
    if not (is_shape and isinstance(owner, Node) and owner.value_kind is ValueKind.VARIABLE):
        return None
    if not any(
        user.op == Op.ASSIGN and user.constant("validate_shape", True) is not True
        for user in writer.staging.users[owner]
    ):
        return None
    if any(run.time < node.time for run in writer.program.trace.runs) or node in writer.staging.evaluated:
        raise Obstacle.STATIC_SHAPE.at(node, "this reads the first shape of a variable whose shape changes")
    return f"{writer.text(node.receiver_source)}.read_value().shape"


@translates(Op.LOAD)
def _load(writer: Writer, node: Node) -> str:
    return f"{operand(writer.text(node.receiver_source))}.assign({writer.argument(node, 'value')})"


@translates(Op.INITIALIZED_VALUE, ".read_value", ".value")
def _value(writer: Writer, node: Node) -> str | None:
    if _is_of_a_layer(writer, node):
        return f"{TF}.identity({writer.text(node.receiver_source)})"
    return f"{writer.text(node.receiver_source)}.read_value()" if node.op == Op.INITIALIZED_VALUE else None


def _is_of_a_layer(writer: Writer, node: Node) -> bool:
    """Whether the receiver may be a Keras variable, which lacks some methods of a `tf.Variable`."""
    return any("part" in owner.facts for other in writer.nodes(node.expression) for owner in other.inputs[:1])


@checks(Op.REUSE)
def _check_reuse(_: TracedProgram, node: Node) -> None:
    if "global_step" not in node.facts["symbol"]:
        raise Obstacle.VARIABLE_NAMES.at(node, "this finds variables by their names, to use them again")


@translates(Op.REUSE, Op.BY_NAME)
def _found_by_name(writer: Writer, node: Node) -> str:
    return writer.reach(node.facts["of"], node.step.frame, node.time, node.expression)


@translates(Op.CLOSE, Op.ALIAS, Op.SCOPE, Op.COLLECT)
def _nothing(writer: Writer, node: Node) -> str:
    if node.op == Op.COLLECT:
        raise Obstacle.VARIABLE_CREATION.at(node, "this adds to a collection in the middle of a step")
    return NOTHING
