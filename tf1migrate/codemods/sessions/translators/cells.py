"""Recurrent cells.

Keras' own cells split the kernel in two, order the gates and the state in another way, and draw each
dropout mask once for a whole sequence. So each cell is a small class, which `tf.keras.layers.RNN` runs.
"""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import External, Function, Node, literal
from tf1migrate.analysis.shapes.arguments import dtype_argument
from tf1migrate.analysis.tf_models.cells import KEEP_PROBS, is_fed, state_form
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.translators.layers import float_type, initializer, setting, settings
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.imports import TF, stand_in

_STATE_TUPLE = '{name} = {collections}.namedtuple("LSTMStateTuple", "c h")'
_LSTM = '''\
class {name}({tf}.keras.layers.Layer):
    """TF1's LSTM cell: one kernel over input and state, and a fixed bias on the forget gate."""

    def __init__(self, units, forget_bias=1.0, activation={tf}.tanh, **initializers):
        super().__init__()
        self.state_size, self.output_size = {state}(units, units), units
        self.forget_bias, self.activation = forget_bias, activation
        self.gates = {tf}.keras.layers.Dense(4 * units, **initializers)

    def build(self, input_shape):
        self.gates.build([None, input_shape[-1] + self.output_size])

    def get_initial_state(self, batch_size, **_):
        return {state}(*{tf}.unstack({tf}.zeros([2, batch_size, self.output_size])))

    def call(self, inputs, state):
        c, h = state
        i, j, f, o = {tf}.split(self.gates({tf}.concat([inputs, h], 1)), 4, 1)
        c = c * {tf}.sigmoid(f + self.forget_bias) + {tf}.sigmoid(i) * self.activation(j)
        h = self.activation(c) * {tf}.sigmoid(o)
        return h, {state}(c, h)'''
_GRU = '''\
class {name}({tf}.keras.layers.Layer):
    """TF1's GRU cell: kernels over input and state, and gates whose bias starts at 1."""

    def __init__(self, units, activation={tf}.tanh, **initializers):
        super().__init__()
        self.state_size = self.output_size = units
        open_gates = {{"bias_initializer": "ones", **initializers}}
        self.gates = {tf}.keras.layers.Dense(2 * units, {tf}.sigmoid, **open_gates)
        self.candidate = {tf}.keras.layers.Dense(units, activation, **initializers)

    def build(self, input_shape):
        for layer in (self.gates, self.candidate):
            layer.build([None, input_shape[-1] + self.output_size])

    def get_initial_state(self, batch_size, **_):
        return {tf}.zeros([batch_size, self.output_size])

    def call(self, inputs, state):
        [h] = state
        reset, update = {tf}.split(self.gates({tf}.concat([inputs, h], 1)), 2, 1)
        h = update * h + (1 - update) * self.candidate({tf}.concat([inputs, reset * h], 1))
        return h, [h]'''
_SIMPLE = '''\
class {name}({tf}.keras.layers.Layer):
    """TF1's plain cell: one kernel over input and state."""

    def __init__(self, units, activation={tf}.tanh, **initializers):
        super().__init__()
        self.state_size = self.output_size = units
        self.dense = {tf}.keras.layers.Dense(units, activation, **initializers)

    def build(self, input_shape):
        self.dense.build([None, input_shape[-1] + self.output_size])

    def get_initial_state(self, batch_size, **_):
        return {tf}.zeros([batch_size, self.output_size])

    def call(self, inputs, state):
        h = self.dense({tf}.concat([inputs, *state], 1))
        return h, [h]'''
_DROPOUT = '''\
class {name}({tf}.keras.layers.Layer):
    """Drops a cell's inputs and outputs, with a new mask at each time step."""

    def __init__(self, cell, input_keep_prob=1.0, output_keep_prob=1.0):
        super().__init__()
        self.cell, self.input_keep_prob, self.output_keep_prob = cell, input_keep_prob, output_keep_prob
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def build(self, input_shape):
        if not self.cell.built:
            self.cell.build(input_shape)

    def get_initial_state(self, batch_size, **_):
        return self.cell.get_initial_state(batch_size=batch_size)

    def call(self, inputs, state):
        outputs, state = self.cell({tf}.nn.dropout(inputs, rate=1.0 - self.input_keep_prob), state)
        return {tf}.nn.dropout(outputs, rate=1.0 - self.output_keep_prob), state'''
_CLASSES = {
    "lstm": ("LSTMCell", _LSTM),
    "gru": ("GRUCell", _GRU),
    "simple": ("RNNCell", _SIMPLE),
    "dropout": ("DropoutCell", _DROPOUT),
}
_SETTINGS = "num_units forget_bias activation initializer kernel_initializer bias_initializer reuse dtype"
# Settings that are only taken at their defaults.
_FIXED = {
    "state_is_tuple": True,
    "use_peepholes": False,
    "state_keep_prob": 1,
    "variational_recurrent": False,
}


def state_tuple(writer: Writer, near: ast.AST) -> str:
    shared, module = writer.shared, writer.shared.module_of(near)
    name = shared.fresh((module, "state_tuple"), "LSTMState", near)
    text = _STATE_TUPLE.format(
        name=name,
        collections=stand_in("collections"),
    )
    shared.define(module, name, text)
    return name


def _class_of(writer: Writer, cell: Node) -> str:
    shared, near, kind = writer.shared, cell.expression, cell.facts["layer_kind"]
    module, (stem, text) = shared.module_of(near), _CLASSES[kind]
    state = state_tuple(writer, near) if kind == "lstm" else ""
    name = shared.fresh((module, "cell", kind), stem, near)
    shared.define(module, name, text.format(name=name, tf=TF, state=state))
    return name


@translates(Op.CELL)
def _cell(writer: Writer, cell: Node) -> str:
    for parameter, default in _FIXED.items():
        if cell.constant(parameter, default) != default:
            raise Obstacle.UNSUPPORTED_ARGUMENT.at(
                cell, f"the argument `{parameter}` has no exact TF2 form here"
            )
    kind, fixed = cell.facts["layer_kind"], " ".join(_FIXED)
    if kind == "stack":
        only(cell, f"cells {fixed}")
        return templates.call(f"{TF}.keras.layers.StackedRNNCells", [setting(writer, cell, "cells") or ""])
    if kind == "dropout":
        only(cell, f"cell {' '.join(KEEP_PROBS)} {fixed}")
        lasting = " ".join(name for name in KEEP_PROBS if not is_fed(cell, name))
        arguments = [setting(writer, cell, "cell") or "", *settings(writer, cell, lasting)]
    else:
        only(cell, f"{_SETTINGS} {fixed}")
        arguments = [setting(writer, cell, "num_units") or "", *_cell_settings(writer, cell)]
    return templates.call(_class_of(writer, cell), arguments)


def _cell_settings(writer: Writer, cell: Node) -> list[str]:
    check_float32(cell, float_type(writer, cell))
    found = settings(writer, cell, "forget_bias")
    if activation := setting(writer, cell, "activation"):
        is_sure = isinstance(cell.arguments["activation"], External | Function)
        if isinstance(literal(cell.arguments["activation"]), str):
            raise Obstacle.LAYERS.at(cell, "this cell's activation is given by name")
        found.append(f"activation={activation if is_sure else f'{operand(activation)} or {TF}.tanh'}")
    given = "initializer" if "initializer" in cell.arguments else "kernel_initializer"
    if kernel := initializer(writer, cell, given, falls_back=True):
        found.append(f"kernel_initializer={kernel}")
    if cell.constant("bias_initializer") is not None:
        found.append(f"bias_initializer={initializer(writer, cell, 'bias_initializer', falls_back=False)}")
    return found


def check_float32(node: Node, otherwise: str = "float32") -> None:
    if otherwise != "float32" or dtype_argument(node, otherwise) != "float32":
        raise Obstacle.LAYERS.at(node, "this cell may compute in another dtype than float32")


@translates(Op.ZERO_STATE)
def _zero_state(writer: Writer, node: Node) -> str:
    check_float32(node)
    cell = operand(writer.text(node.receiver_source))
    code = f"{cell}.get_initial_state(batch_size={writer.argument(node, 'batch_size')})"
    return f"tuple({code})" if state_form(node.arguments["self"]) == "stack" else code


@translates(Op.STATE_TUPLE)
def _state_tuple(writer: Writer, node: Node) -> str:
    arguments = [writer.argument(node, part) or "" for part in "ch"]
    return templates.call(state_tuple(writer, node.expression), arguments)
