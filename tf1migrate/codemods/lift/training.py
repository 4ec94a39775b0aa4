"""Optimizers, gradients and learning-rate schedules, with TF1's numbers."""

from __future__ import annotations

from tf1migrate.analysis.graph.values import Node, Role, Seq, nodes_in
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.layout import operand
from tf1migrate.codemods.lift.slices import SliceWriter
from tf1migrate.codemods.lift.staging import UPDATES
from tf1migrate.codemods.lift.variables import only
from tf1migrate.codemods.lift.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF

# The Keras class, the arguments that carry over, and the TF1 defaults that Keras does not share.
_OPTIMIZERS = {
    "GradientDescent": ("SGD", "", {}),
    "Momentum": ("SGD", "momentum use_nesterov:nesterov", {}),
    "Adam": ("Adam", "beta1:beta_1 beta2:beta_2 epsilon", {"epsilon": "1e-8"}),
    "Adagrad": ("Adagrad", "initial_accumulator_value", {"epsilon": "0.0"}),
    "Adadelta": ("Adadelta", "rho epsilon", {"epsilon": "1e-8"}),
    "RMSProp": ("RMSprop", "decay:rho momentum epsilon centered", {"epsilon": "1e-10"}),
}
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
_SCHEDULES = {
    "exponential_decay": ("ExponentialDecay", "learning_rate decay_steps decay_rate", "staircase"),
    "inverse_time_decay": ("InverseTimeDecay", "learning_rate decay_steps decay_rate", "staircase"),
    "polynomial_decay": ("PolynomialDecay", "learning_rate decay_steps", "end_learning_rate power cycle"),
    "cosine_decay": ("CosineDecay", "learning_rate decay_steps", "alpha"),
    "piecewise_constant": ("PiecewiseConstantDecay", "boundaries values", ""),
}
_LONGEST_LIST = 120  # characters; past that, the tape lists the variables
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
    return bool(
        nodes_in(*[optimizer.arguments[name] for name in ("learning_rate",) if name in optimizer.arguments])
    )


def _has_sparse_gradients(writer: Writer, variables: list[Node]) -> bool:
    return any(user.op in _ROW_LOOKUPS for variable in variables for user in writer.staging.users[variable])


@translates("optimizer")
def _optimizer(writer: Writer, node: Node) -> str:
    kind, near, shared = _kind(node), node.expression, writer.shared
    keras_name, carried, defaults = _OPTIMIZERS[kind]
    only(node, "learning_rate " + " ".join(name.partition(":")[0] for name in carried.split()))
    if any(nodes_in(value) for name, value in node.arguments.items() if name != "learning_rate"):
        raise Blocked(node, "a setting of this optimizer is a tensor")
    updates = [
        other for other in shared.trace.nodes if other.op in UPDATES and other.facts["optimizer"] is node
    ]
    if len({frozenset(update.facts["variables"]) for update in updates}) > 1:
        raise Blocked(
            updates[-1], "one optimizer trains two sets of variables, which a Keras optimizer cannot"
        )
    variables = [variable for update in updates for variable in update.facts["variables"]]
    if kind in ("Momentum", "Adadelta", "RMSProp") and _has_sparse_gradients(writer, variables):
        raise Blocked(node, "with sparse gradients, TF1 updated only the rows in use and Keras updates all")
    arguments = []
    if not _rate_varies(node) and (rate := writer.argument(node, "learning_rate")):
        arguments.append(
            f"learning_rate={rate if isinstance(node.constant('learning_rate'), float) else f'float({rate})'}"
        )
    arguments += writer.keywords(node, carried)
    arguments += [
        f"{name}={value}"
        for name, value in defaults.items()
        if not any(a.startswith(f"{name}=") for a in arguments)
    ]
    arguments = [
        f"momentum=float({a[9:]})"
        if a.startswith("momentum=") and not isinstance(node.constant("momentum"), float)
        else a
        for a in arguments
    ]
    function = f"{TF}.keras.optimizers.{keras_name}"
    if kind == "RMSProp" or kind == "Momentum" and _rate_varies(node):
        module = shared.module_of(near)
        function = shared.fresh((module, kind), f"{kind}Optimizer", near)
        shared.define(
            module,
            function,
            (_RMSPROP if kind == "RMSProp" else _MOMENTUM).format(name=function, tf=TF, q=module.quote),
        )
    return writer.call(function, arguments, near)


@translates("schedule")
def _schedule(writer: Writer, node: Node) -> str:
    name, positional, keywords = _SCHEDULES[
        node.facts["symbol"].removeprefix("train.").replace("_constant_decay", "_constant")
    ]
    only(node, f"{positional} {keywords} global_step x")
    arguments = [writer.argument(node, parameter) or "" for parameter in positional.split()]
    step = writer.argument(node, "x" if "x" in node.arguments else "global_step")
    schedule = writer.call(
        f"{TF}.keras.optimizers.schedules.{name}",
        [*arguments, *writer.keywords(node, keywords)],
        node.expression,
    )
    return f"{schedule}({step})"


def _recorded(writer: Writer, node: Node, parameter: str, stem: str) -> str:
    """The code for what is differentiated, computed under the tape."""
    code = writer.argument(node, parameter) or ""
    if code.isidentifier() or not isinstance(writer, SliceWriter):
        return code
    name = writer.name(node.expression, stem)
    writer.forward += f"{name} = {code}".split("\n")
    return name


def _named(writer: Writer, node: Node, stem: str, code: str) -> str:
    if code.isidentifier():
        return code
    name = (
        writer.name(stem, stem)
        if isinstance(writer, SliceWriter)
        else writer.shared.fresh(
            stem, stem, node.expression, stem not in writer.shared.module_of(node.expression).text
        )
    )
    writer.before += f"{name} = {code}".split("\n")
    return name


def _variables(writer: Writer, node: Node) -> str:
    _check_watched(node, node.facts["variables"])
    if given := writer.argument(node, "var_list"):
        return _named(writer, node, "variables", given)
    variables = node.facts["variables"]
    paths = [writer.find(v.facts.get("owner", v), node.step.frame, node.time) for v in variables]
    is_listed = (
        all(paths)
        and all(v.step.control == node.step.control[: len(v.step.control)] for v in variables)
        and isinstance(writer, SliceWriter)
    )
    if is_listed and sum(len(path or "") for path in set(paths)) < _LONGEST_LIST:
        return _named(
            writer,
            node,
            "variables",
            writer.variable_list(Seq(variables), node.step.frame, node.time, node.expression),
        )
    if sum(
        other.op in ("minimize", "compute_gradients", "gradients")
        and writer.is_needed(other)
        and other.graph is node.graph
        for other in writer.shared.trace.nodes
    ) > 1 and isinstance(writer, SliceWriter):
        raise Blocked(node, "the variables that this trains cannot be listed from here")
    return _named(writer, node, "variables", f"{writer.tape(node.expression)}.watched_variables()")


def _check_watched(node: Node, sources: list[Node]) -> None:
    if not all(source.role is Role.VARIABLE and source.facts["trainable"] for source in sources):
        raise Blocked(node, "gradients are taken with respect to something that is no trainable variable")


def _apply(writer: Writer, node: Node, pairs: str) -> str:
    optimizer, near = node.facts["optimizer"], node.expression
    name = writer.text(node.receiver_source)
    if _rate_varies(optimizer):
        rate = writer.reach(optimizer.arguments["learning_rate"], node.step.frame, node.time, near)
        writer.before.append(f"{name}.learning_rate.assign({rate})")
    if _kind(optimizer) != "GradientDescent" and _has_sparse_gradients(writer, node.facts["variables"]):
        # TF1 added up the gradients of a row that is looked up twice. Keras squares them one by one.
        pairs = f"[({TF}.convert_to_tensor(g), v) for g, v in {pairs} if g is not None]"
    writer.before += writer.call(f"{name}.apply_gradients", [pairs], near).split("\n")
    if step := writer.argument(node, "global_step"):
        writer.before.append(f"{operand(step)}.assign_add(1)")
    return NOTHING


@translates("minimize")
def _minimize(writer: Writer, node: Node) -> str:
    only(node, "loss global_step var_list")
    loss = _recorded(writer, node, "loss", "loss")
    variables = _variables(writer, node)
    return _apply(
        writer, node, f"zip({writer.tape(node.expression)}.gradient({loss}, {variables}), {variables})"
    )


@translates("apply_gradients")
def _apply_gradients(writer: Writer, node: Node) -> str:
    return _apply(writer, node, writer.argument(node, "grads_and_vars") or "")


@translates("compute_gradients")
def _compute_gradients(writer: Writer, node: Node) -> str:
    only(node, "loss var_list")
    loss = _recorded(writer, node, "loss", "loss")
    variables = _variables(writer, node)
    return f"list(zip({writer.tape(node.expression)}.gradient({loss}, {variables}), {variables}))"


@translates("gradients")
def _gradients(writer: Writer, node: Node) -> str:
    only(node, "ys xs")
    unwatched = [x for x in node.facts["variables"] if not x.facts.get("trainable")]
    if isinstance(writer, SliceWriter) and all(x.role is Role.TENSOR and writer.holds(x) for x in unwatched):
        writer.watched.update(
            (writer.reach(x, node.step.frame, node.time, node.expression), None) for x in unwatched
        )
    else:
        _check_watched(node, unwatched)
    loss, sources = _recorded(writer, node, "ys", "loss"), writer.argument(node, "xs")
    given = node.arguments["xs"]
    sources = (
        f"[{sources}]"
        if isinstance(given, Node)
        else f"list({sources})"
        if getattr(given, "kind", "") != "list"
        else sources
    )
    return f"{writer.tape(node.expression)}.gradient({loss}, {sources})"
