"""`dynamic_rnn`, `static_rnn` and their bidirectional forms, as calls of `tf.keras.layers.RNN`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Choice, Node, members, nodes_in
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.analysis.tf_models.cells import KEEP_PROBS, CellPlace, is_fed, places, state_form
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import fed_nodes
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.syntax import CONDITIONAL
from tf1migrate.codemods.sessions.templates import Lines, indented, operand
from tf1migrate.codemods.sessions.translators.cells import check_float32, state_tuple
from tf1migrate.codemods.sessions.translators.layers import made_object, setting, unpacked_into
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.imports import TF


@translates("new rnn")
def _new_rnn(writer: Writer, layer: Node) -> str:
    parameter, calls = layer.facts["parameter"], layer.facts["calls"]
    arguments = [setting(writer, layer, parameter) or "", "return_sequences=True"]
    if _returns_state(writer.shared, layer):
        arguments.append("return_state=True")
    if parameter == "cell_bw":
        arguments.append("go_backwards=True")
    if any(call.constant("sequence_length") is not None for call in calls):
        arguments.append("zero_output_for_mask=True")
    return templates.call(f"{TF}.keras.layers.RNN", arguments)


def _is_read(shared: Shared, target: ast.expr) -> bool:
    if isinstance(target, ast.Tuple | ast.List):
        return any(_is_read(shared, inner) for inner in target.elts)
    if not isinstance(target, ast.Name) or target.id in shared.module_of(target).index.reads:
        return True
    steps = shared.trace.steps[statement_of(target)]
    held = (b.value for step in steps for b in step.frame.history if b.name == target.id and step in b.steps)
    return any(node in shared.staging.evaluated or shared.staging.users.get(node) for node in nodes_in(*held))


def _returns_state(shared: Shared, layer: Node) -> bool:
    calls = (call for made in layer.facts["calls"] for call in shared.staging.made_at[made.expression])
    unpacked = (unpacked_into(call.expression) for call in calls)
    return any(targets is None or any(_is_read(shared, t) for t in targets[1:]) for targets in unpacked)


@translates("rnn")
def _rnn(writer: Writer, call: Node) -> str:
    _check(writer.shared, call)
    targets, layers = unpacked_into(call.expression), call.facts["layers"]
    names = [writer.text(target) for target in targets or ()]
    is_direct = len(layers) == 1 and bool(names) and all(map(str.isidentifier, names))
    for layer in layers:
        cells = list(places(call.arguments[layer.facts["parameter"]]))
        writer.before += _keep_prob_lines(writer, call, cells, made_object(writer, call, layer))
    sequences, mask = _inputs(writer, call)
    results = [_run(writer, call, layer, [sequences], mask, names if is_direct else []) for layer in layers]
    parts = _shaped(writer.shared, call, [outputs for outputs, _ in results], [state for _, state in results])
    if targets is None:
        return f"({', '.join(parts)})"
    kept = [0] if parts[-1] == "" else [n for n, t in enumerate(targets) if _is_read(writer.shared, t)]
    code = "\n".join(f"{names[n]} = {parts[n]}" for n in kept if names[n] != parts[n])
    writer.restated[statement_of(call.expression)] = code
    return code or "()"


def _check(shared: Shared, call: Node) -> None:
    check_float32(call)
    _check_place(shared, call)
    if call.constant("time_major", False) not in (True, False):
        raise Obstacle.LAYERS.at(call, "it is not known whether this sequence is time-major")
    others = (node for node in shared.staging.made_at[call.expression] if node.op == Op.LAYER)
    forms = ((node.constant("sequence_length") is None, node.constant("time_major")) for node in others)
    agreed(forms, call, "the form of these sequences")
    length = 3 if call.facts["symbol"] == "nn.static_bidirectional_rnn" else 2
    if len(unpacked_into(call.expression) or range(length)) != length:
        raise Obstacle.LAYERS.at(call, f"this call returns {length} values")


def _check_place(shared: Shared, call: Node) -> None:
    around = list(ancestors(call.expression))
    if any(isinstance(above, CONDITIONAL) for above in around[: around.index(statement_of(call.expression))]):
        raise Obstacle.LAYERS.at(call, "this runs a cell in the middle of an expression")
    for run in shared.trace.runs:
        parts = (node for node in fed_nodes(run) if node.op in (Op.ITEM, Op.ATTRIBUTE))
        if any(_whole_of(part).op in (Op.ZERO_STATE, Op.STATE_TUPLE) for part in parts):
            raise Obstacle.LAYERS.at(run.step, "this feeds a cell's state part by part")


def _whole_of(part: Node) -> Node:
    whole = part.arguments.get("self")
    return _whole_of(whole) if part.op in (Op.ITEM, Op.ATTRIBUTE) and isinstance(whole, Node) else part


def _named(writer: Writer, call: Node, stem: str, code: str) -> str:
    if code.isidentifier():
        return code
    name = writer.shared.fresh((call.expression, stem), stem, call.expression)
    writer.before.append(f"{name} = {code}")
    return name


def _inputs(writer: Writer, call: Node) -> tuple[str, str | None]:
    """The sequences as one tensor with the batch first, and their mask."""
    sequences, lengths = writer.argument(call, "inputs") or "", writer.argument(call, "sequence_length")
    if "static" in call.facts["symbol"]:
        sequences = f"{TF}.stack({sequences}, axis=1)"
    elif call.constant("time_major"):
        sequences = f"{TF}.transpose({sequences}, [1, 0, 2])"
    is_two_way = len(call.facts["layers"]) > 1
    if call.constant("sequence_length") is None:
        return (_named(writer, call, "sequences", sequences) if is_two_way else sequences), None
    if isinstance(call.arguments["sequence_length"], Choice):
        raise Obstacle.LAYERS.at(call, "it is not known whether these sequences have lengths")
    sequences = _named(writer, call, "sequences", sequences)
    mask = f"{TF}.sequence_mask({lengths}, {TF}.shape({sequences})[1])"
    return sequences, _named(writer, call, "mask", mask) if is_two_way else mask


def _run(
    writer: Writer, call: Node, layer: Node, arguments: list[str], mask: str | None, names: list[str]
) -> tuple[str, str]:
    """The code for one direction's outputs, and for its last state if anything reads that."""
    near, parameter = call.expression, layer.facts["parameter"]
    suffix = parameter.removeprefix("cell")
    if state := writer.argument(call, f"initial_state{suffix}"):
        arguments.append(f"initial_state={state}")
    code = templates.call(made_object(writer, call, layer), arguments + [f"mask={mask}"] * bool(mask))
    if not _returns_state(writer.shared, layer):
        return code, ""
    stems = (f"rnn_outputs{suffix}", f"rnn_state{suffix}")
    outputs, state = names or [writer.shared.fresh((near, stem), stem, near) for stem in stems]
    form = state_form(call.arguments[parameter])
    writer.before.append(f"{outputs}, {'*' * (form != 'tensor')}{state} = {code}")
    if form == "pair":
        return outputs, f"{state_tuple(writer, near)}(*{state})"
    return outputs, f"tuple({state})" if form == "stack" else state


def _shaped(shared: Shared, call: Node, outputs: list[str], states: list[str]) -> list[str]:
    """The parts of the result, in the form that TF1 gave them."""
    if len(outputs) == 2:
        outputs[1] = f"{TF}.reverse({outputs[1]}, [1])"
    if "static" in call.facts["symbol"]:
        joined = outputs[0] if len(outputs) == 1 else f"{TF}.concat([{', '.join(outputs)}], 2)"
        return [f"{TF}.unstack({joined}, axis=1)", *states]
    if call.constant("time_major"):
        outputs = [f"{TF}.transpose({code}, [1, 0, 2])" for code in outputs]
    elif call.constant("sequence_length") is not None and _feeds_a_layer(shared, call):
        outputs[0] = f"{TF}.identity({outputs[0]})"
    if len(outputs) == 1:
        return [*outputs, *states]
    return [f"({', '.join(outputs)})", states[0] and f"({', '.join(states)})"]


def _feeds_a_layer(shared: Shared, node: Node) -> bool:
    """Keras passes a mask on from layer to layer, where batch norm and other cells would heed it."""
    users = shared.staging.users.get(node, ())
    passing = (user for user in users if user.op in (Op.ITEM, Op.CHOICE, Op.DROPOUT, "nn.dropout"))
    return any(user.op == Op.LAYER for user in users) or any(_feeds_a_layer(shared, user) for user in passing)


@translates("cell step")
def _cell_step(writer: Writer, call: Node) -> str:
    """A Keras cell takes and gives a list where its state is one tensor."""
    cell, site = call.facts["layer"], call.expression
    assert isinstance(site, ast.Call)
    _check_place(writer.shared, call)
    name = operand(writer.text(call.receiver_source if call.facts["symbol"] == ".apply" else site.func))
    writer.before += _keep_prob_lines(writer, call, list(places(cell, "")), name)
    inputs, state = (writer.argument(call, parameter) or "" for parameter in ("inputs", "state"))
    if state_form(cell) == "pair":
        return templates.call(name, [inputs, state])
    targets = unpacked_into(site)
    if targets is None or len(targets) != 2:
        raise Obstacle.LAYERS.at(call, "the output and the state of this cell are not unpacked")
    code = templates.call(name, [inputs, f"[{state}]"])
    writer.restated[call.step.statement] = f"{writer.text(targets[0])}, [{writer.text(targets[1])}] = {code}"
    return code


def _keep_prob_lines(writer: Writer, call: Node, found: list[CellPlace], name: str) -> Lines:
    """A cell lasts, so a share to keep that is a tensor is handed to it at each step."""
    lines: Lines = []
    for place in found:
        if place.path is not None:
            lines += _assignments(writer, call, place.cell, f"{name}.{place.path}")
    unplaced = [p.cell for p in found if p.path is None and any(is_fed(p.cell, s) for s in KEEP_PROBS)]
    if not unplaced:
        return lines
    # In a stack whose height is not known.
    stack = next((place for place in found if place.path and place.cell.facts["layer_kind"] == "stack"), None)
    if stack is None or set(unplaced) != set(members(stack.cell.arguments["cells"])):
        raise Obstacle.LAYERS.at(call, "it is not known which of these cells drop a share that is a tensor")
    each = writer.shared.fresh((call.expression, "cell"), "stacked_cell", call.expression)
    body = agreed(
        (_assignments(writer, call, cell, f"{each}.") for cell in unplaced), call, "the share to keep"
    )
    return [*lines, f"for {each} in {name}.{stack.path}cells:", *indented(body)]


def _assignments(writer: Writer, call: Node, cell: Node, path: str) -> tuple[str, ...]:
    place = (call.step.frame, call.time, call.expression)
    shares = (share for share in KEEP_PROBS if is_fed(cell, share))
    return tuple(f"{path}{share} = {writer.reach(cell.arguments[share], *place)}" for share in shares)
