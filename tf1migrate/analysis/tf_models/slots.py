"""The variables that an optimizer adds to the graph, under the names that TF1 gave them.

No statement makes them, so they are among the graph's variables but not among the trace's nodes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tf1migrate.analysis.interpreter.facts import NodeFacts
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import InterpreterState
from tf1migrate.analysis.interpreter.values import Node, ValueKind, nodes_in
from tf1migrate.analysis.tf_models.sessions import unique_name
from tf1migrate.analysis.tf_models.variables import default_name, scoped_name
from tf1migrate.catalog.symbols import Kind

SLOT_NAMES = {
    "GradientDescent": (),
    "Momentum": ("momentum",),
    "Adam": ("m", "v"),
    "Adagrad": ("accumulator",),
    "Adadelta": ("accum", "accum_update"),
    "RMSProp": ("rms", "momentum"),
    "Ftrl": ("accum", "linear"),
}
_NO_GRADIENT = {
    *("stop_gradient", "shape", "shape_n", "size", "rank", "zeros_like", "ones_like", "one_hot", Op.ASSIGN),
    *("to_int32", "to_int64", "py_func", "sequence_mask", "random.multinomial", "random.categorical"),
    *(f"math.{name}" for name in ("argmax", "argmin", "floor", "ceil", "round", "in_top_k", "equal")),
    *(f"math.{name}" for name in ("not_equal", "less", "less_equal", "greater", "greater_equal")),
}
# Whether a gradient passes through these depends on a dtype, a flag, or which output is used.
_DOUBTFUL = ("math.top_k", Op.CHOICE, "unique", "argsort", "nn.max_pool_with_argmax")


class Slot(NamedTuple):
    variable: Node | None  # None for a power of Adam's betas
    name: str


def kind_of(optimizer: Node) -> str:
    return str(optimizer.facts["symbol"]).removeprefix("train.").removesuffix("Optimizer")


def _slot_name(interpreter: InterpreterState, variable: Node, suffix: object) -> str | None:
    """`w/Adam`, then `w/Adam_1`, inside the current variable scope."""
    if not (variable.facts.get("name") and isinstance(suffix, str)):
        return None
    return scoped_name(interpreter, default_name(interpreter, f"{variable.facts['name']}/{suffix}"))


def add_slots(interpreter: InterpreterState, update: Node, losses: list[Node]) -> None:
    """Only a variable that has a gradient gets slots. If that is in doubt, they have no name."""
    optimizer = update.facts["optimizer"]
    kind, centered = kind_of(optimizer), optimizer.constant("centered", False)
    names = ("rms", "mg", "momentum") if centered else SLOT_NAMES[kind]
    made: dict[Slot, Node] = optimizer.facts["slots"]
    possible = _reached(losses, _stops_gradient)
    sure = _reached(losses, lambda node: _stops_gradient(node) or _may_stop_gradient(node))

    def add(slot: Slot, name: str | None) -> None:
        facts = NodeFacts(name=name, trainable=False, symbol="slot", owner=optimizer, slot=slot)
        made[slot] = replace(
            update,
            op=Op.VARIABLE,
            value_kind=ValueKind.VARIABLE,
            kind=Kind.STATE,
            facts=facts,
            arguments={},
            inputs=[],
        )
        interpreter.graphs[-1].variables.append(made[slot])

    for power in ("beta1_power", "beta2_power") if kind == "Adam" else ():
        if Slot(None, power) not in made:
            add(Slot(None, power), unique_name(interpreter, power))
    for variable in (v for v in update.facts["variables"] if v in possible or not losses):
        is_sure = variable in sure and centered is not ... and variable.facts["trainable"] is not ...
        for slot in (Slot(variable, name) for name in names if Slot(variable, name) not in made):
            name = _slot_name(interpreter, variable, optimizer.constant("name", kind))
            add(slot, name if is_sure else None)


def _reached(losses: list[Node], stops: Callable[[Node], bool]) -> set[Node]:
    found: set[Node] = set()
    pending = list(losses)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += [] if stops(node) else _differentiated(node)
    return found


def _differentiated(node: Node) -> list[Node]:
    if node.op in ("nn.softmax_cross_entropy_with_logits", "losses.softmax_cross_entropy"):
        return nodes_in(*(value for name, value in node.arguments.items() if "labels" not in name))
    return node.inputs


def _stops_gradient(node: Node) -> bool:
    return node.op in _NO_GRADIENT or node.value_kind is ValueKind.SHAPE


def _may_stop_gradient(node: Node) -> bool:
    if node.op == "cast":
        return "float" not in getattr(node.arguments.get("dtype"), "name", "")
    return node.op in _DOUBTFUL and not (node.op == Op.CHOICE and _is_loop_carried(node))


def _is_loop_carried(choice: Node) -> bool:
    """Whether each option is computed from the one before, as in a loop of layers."""
    options = sorted(choice.inputs, key=lambda node: node.time)
    return bool(options) and set(options) <= _reached(options[-1:], _stops_gradient)
