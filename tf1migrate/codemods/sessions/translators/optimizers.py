"""Optimizers as Keras's, with TF1's numbers."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node, Seq, nodes_in
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.blocked import NeedsVariables
from tf1migrate.codemods.sessions.layout import indented, operand
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, is_lazy
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF

_FTRL = (
    "learning_rate_power initial_accumulator_value "
    "l1_regularization_strength l2_regularization_strength l2_shrinkage_regularization_strength"
)
# The Keras class, the arguments that carry over, and the TF1 defaults that Keras does not share.
_OPTIMIZERS = {
    "GradientDescent": ("SGD", "", {}),
    "Momentum": ("SGD", "momentum use_nesterov:nesterov", {}),
    "Adam": ("Adam", "beta1:beta_1 beta2:beta_2 epsilon", {"epsilon": "1e-8"}),
    "Adagrad": ("Adagrad", "initial_accumulator_value", {"epsilon": "0.0"}),
    "Adadelta": ("Adadelta", "rho epsilon", {"epsilon": "1e-8"}),
    "Ftrl": ("Ftrl", _FTRL, {}),
    "RMSProp": ("RMSprop", "decay:rho momentum epsilon centered", {"epsilon": "1e-10"}),
}
_MOVE_IDLE_ROWS = ("Momentum", "Adadelta", "RMSProp", "Ftrl")
_RMSPROP = '''\
class {name}({tf}.keras.optimizers.RMSprop):
>"""Starts the mean square at 1, as TF1 did. Keras starts it at 0."""

>def build(self, variables):
>>super().build(variables)
>>with {tf}.init_scope():
>>>for slot in self.variables:
>>>>if slot.name.endswith({q}velocity{q}):
>>>>>slot.assign({tf}.ones_like(slot))'''
_MOMENTUM = '''\
class {name}({tf}.keras.optimizers.SGD):
>"""Scales all of the momentum by the current rate, as TF1 did. Keras scales each gradient."""

>def update_step(self, gradient, variable, learning_rate):
>>gradient = {tf}.convert_to_tensor(gradient)
>>velocity = self.momentums[self._get_variable_index(variable)]
>>velocity.assign(self.momentum * velocity + gradient)
>>step = gradient + self.momentum * velocity if self.nesterov else velocity
>>variable.assign_sub({tf}.cast(learning_rate, variable.dtype) * step)'''
_ROW_LOOKUPS = (
    "nn.embedding_lookup",
    "gather",
    "nn.nce_loss",
    "nn.sampled_softmax_loss",
    "nn.embedding_lookup_sparse",
)


def _kind(optimizer: Node) -> str:
    return str(optimizer.facts["symbol"]).removeprefix("train.").removesuffix("Optimizer")


def _rate_varies(optimizer: Node) -> bool:
    return bool(nodes_in(optimizer.arguments.get("learning_rate", Seq([]))))


def _has_sparse_gradients(writer: Writer, variables: list[Node]) -> bool:
    if any(variable.facts.get("part", "").endswith("embeddings") for variable in variables):
        return True
    return any(user.op in _ROW_LOOKUPS for variable in variables for user in writer.staging.users[variable])


def _trained_by(writer: Writer, optimizer: Node) -> list[Node]:
    updates = (n for n in writer.shared.trace.nodes if n.op in UPDATES and n.facts["optimizer"] is optimizer)
    return list(dict.fromkeys(variable for update in updates for variable in update.facts["variables"]))


@translates("optimizer")
def _optimizer(writer: Writer, node: Node) -> str:
    kind, near, shared = _kind(node), node.expression, writer.shared
    keras_name, carried, _ = _OPTIMIZERS[kind]
    only(node, "learning_rate " + " ".join(name.partition(":")[0] for name in carried.split()))
    if any(nodes_in(value) for name, value in node.arguments.items() if name != "learning_rate"):
        raise Blocked(node, "a setting of this optimizer is a tensor")
    if kind in _MOVE_IDLE_ROWS and _has_sparse_gradients(writer, _trained_by(writer, node)):
        raise Blocked(node, "with sparse gradients, TF1 updated only the rows in use and Keras updates all")
    function = f"{TF}.keras.optimizers.{keras_name}"
    if kind == "RMSProp" or kind == "Momentum" and _rate_varies(node):
        module, subclass = shared.module_of(near), _RMSPROP if kind == "RMSProp" else _MOMENTUM
        function = shared.fresh((module, kind), f"{kind}Optimizer", near)
        shared.define(module, function, subclass.format(name=function, tf=TF, q=module.quote))
    return writer.call(function, [f"{name}={code}" for name, code in _settings(writer, node).items()], near)


def _settings(writer: Writer, node: Node) -> dict[str, str]:
    _, carried, defaults = _OPTIMIZERS[_kind(node)]
    names = carried if _rate_varies(node) else f"learning_rate {carried}"
    settings = dict(keyword.split("=", 1) for keyword in writer.keywords(node, names))
    for name in settings.keys() & {"learning_rate", "momentum"}:
        if not isinstance(node.constant(name), float):  # Keras takes no other kind of number
            settings[name] = f"float({settings[name]})"
    return settings | {name: code for name, code in defaults.items() if name not in settings}


def apply_gradients(writer: Writer, node: Node, pairs: str) -> str:
    optimizer, near = node.facts["optimizer"], node.expression
    name = writer.text(node.receiver_source)
    writer.before += _building(writer, node, name)
    if _rate_varies(optimizer):
        rate = writer.reach(optimizer.arguments["learning_rate"], node.step.frame, node.time, near)
        writer.before.append(f"{name}.learning_rate.assign({rate})")
    # Where a flag picks the optimizer, this code has to suit each of them.
    kinds = {_kind(other.facts["optimizer"]) for other in writer.nodes(near) if other.op in UPDATES}
    if kinds != {"GradientDescent"} and _has_sparse_gradients(writer, node.facts["variables"]):
        # TF1 added up the gradients of a row that is looked up twice. Keras squares them one by one.
        pairs = f"[({TF}.convert_to_tensor(g), v) for g, v in {pairs} if g is not None]"
    writer.before += writer.call(f"{name}.apply_gradients", [pairs], near).split("\n")
    if step := writer.argument(node, "global_step"):
        writer.before.append(f"{operand(step)}.assign_add(1)")
    return NOTHING


def _building(writer: Writer, update: Node, name: str) -> list[str]:
    """A Keras optimizer serves only the variables of its first step, unless it is told of the others."""
    variables, near = _trained_by(writer, update.facts["optimizer"]), update.expression
    if set(variables) == set(update.facts["variables"]):
        return []
    if any(map(is_lazy, variables)):
        raise NeedsVariables(update, "one optimizer trains two sets of variables, some of them made late")
    writer.shared.needs_keras_3 = True
    listed = writer.variable_list(Seq(list(variables)), update.step.frame, update.time, near)
    unit = writer.shared.module_of(near).indent_unit
    return [f"if not {name}.built:", *indented(f"{name}.build({listed})".split("\n"), unit)]
