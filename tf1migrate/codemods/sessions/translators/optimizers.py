"""Optimizers as Keras's where that is exact, and else as those of `tf1_support`."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, nodes_in
from tf1migrate.analysis.tf_models.slots import kind_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.optimizers import rate_varies
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF, support

_FTRL = (
    "learning_rate_power initial_accumulator_value "
    "l1_regularization_strength l2_regularization_strength l2_shrinkage_regularization_strength"
)
# The Keras class, the arguments that carry over, and the TF1 defaults that Keras does not share.
_OPTIMIZERS: dict[str, tuple[str, str, dict[str, str]]] = {
    "GradientDescent": ("SGD", "", {}),
    "Momentum": ("SGD", "momentum use_nesterov:nesterov", {}),
    "Adam": ("Adam", "beta1:beta_1 beta2:beta_2 epsilon", {"epsilon": "1e-8"}),
    "Adagrad": ("Adagrad", "initial_accumulator_value", {"epsilon": "0.0"}),
    "Adadelta": ("Adadelta", "rho epsilon", {"epsilon": "1e-8"}),
    "Ftrl": ("Ftrl", _FTRL, {}),
    "RMSProp": ("", "decay momentum epsilon centered", {}),
}


def _old_names(node: Node) -> str:
    _, carried, _ = _OPTIMIZERS[kind_of(node)]
    return " ".join(name.partition(":")[0] for name in carried.split())


@checks(Op.OPTIMIZER)
def _check_optimizer(_: TracedProgram, node: Node) -> None:
    only(node, f"learning_rate {_old_names(node)}")
    if any(nodes_in(value) for name, value in node.arguments.items() if name != "learning_rate"):
        raise Obstacle.GRADIENTS.at(node, "a setting of this optimizer is a tensor")


@translates(Op.OPTIMIZER)
def _optimizer(writer: Writer, node: Node) -> str:
    keras_name, carried, defaults = _OPTIMIZERS[kind_of(node)]
    rate = "" if rate_varies(node) else "learning_rate"
    if not writer.program.uses_keras_optimizers:
        arguments = writer.keywords(node, f"{rate} {_old_names(node)} name")
        return templates.call(f"{support('optimizers')}.{kind_of(node)}Optimizer", arguments)
    settings = dict(keyword.split("=", 1) for keyword in writer.keywords(node, f"{rate} {carried}"))
    for name in settings.keys() & {"learning_rate", "momentum"}:
        if not isinstance(node.constant(name), float):  # Keras takes no other kind of number
            settings[name] = f"float({settings[name]})"
    settings |= {name: code for name, code in defaults.items() if name not in settings}
    arguments = [f"{name}={code}" for name, code in settings.items()]
    return templates.call(f"{TF}.keras.optimizers.{keras_name}", arguments)


def apply_gradients(writer: Writer, node: Node, pairs: str) -> str:
    optimizer, near = node.facts["optimizer"], node.expression
    name, arguments = operand(writer.text(node.receiver_source)), [pairs]
    if rate_varies(optimizer):
        rate = writer.reach(
            optimizer.arguments.get("learning_rate", Seq([])), node.step.frame, node.time, near
        )
        if writer.program.uses_keras_optimizers:
            writer.before.append(f"{name}.learning_rate.assign({rate})")
        else:
            arguments.append(f"learning_rate={rate}")
    writer.before.append(templates.call(f"{name}.apply_gradients", arguments))
    if step := writer.argument(node, "global_step"):
        writer.before.append(f"{operand(step)}.assign_add(1)")
    return NOTHING
