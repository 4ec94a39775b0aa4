"""Collections, written out as lists of what was added to them."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, ValueKind, literal, nodes_in
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.imports import TF

_PENALTIES = {
    "l2_regularizer": f"{TF}.nn.l2_loss({{}})",
    "l1_regularizer": f"{TF}.reduce_sum({TF}.abs({{}}))",
    "l2": f"{TF}.reduce_sum({TF}.square({{}}))",
    "l1": f"{TF}.reduce_sum({TF}.abs({{}}))",
}


@translates(Op.COLLECTION)
def _collection(writer: Writer, node: Node) -> str:
    members, near = Seq([*node.facts["members"]], exact=node.facts["exact"]), node.expression
    if all(isinstance(member, Node) and member.value_kind is ValueKind.VARIABLE for member in members.items):
        if any("metric" in member.facts for member in nodes_in(members)):
            raise Obstacle.UNFOLLOWED_CODE.at(node, "the variables of a metric are used directly")
        return writer.variable_list(members, node.step.frame, node.time, near)
    return _members(writer, node)


@translates(Op.TOTAL_LOSS)
def _total_loss(writer: Writer, node: Node) -> str:
    return f"{TF}.add_n({_members(writer, node)})" if node.facts["members"] else f"{TF}.constant(0.0)"


def _members(writer: Writer, node: Node) -> str:
    if not node.facts["exact"]:
        raise Obstacle.UNFOLLOWED_CODE.at(node, "it is not known what this collection holds")
    texts = [
        _penalty(writer, member) if isinstance(member, Node) and member.op == Op.PENALTY
        else writer.reach(member, node.step.frame, node.time, node.expression)
        for member in node.facts["members"]
    ]  # fmt: skip
    return f"[{', '.join(texts)}]"


def _penalty(writer: Writer, node: Node) -> str:
    regularizer, place = node.facts["regularizer"], (node.step.frame, node.time, node.expression)
    variable = writer.reach(node.inputs[0], *place)
    form = _PENALTIES.get(regularizer.op.rpartition(".")[2]) if isinstance(regularizer, Node) else None
    scale = (
        next(iter(regularizer.arguments.values()), None) if form and isinstance(regularizer, Node) else None
    )
    is_named = writer.find(regularizer, node.step.frame, node.time) and (scale is None or literal(scale) != 0)
    if form and scale and not is_named:
        return f"{writer.reach(scale, *place)} * {form.format(variable)}"
    return f"{writer.reach(regularizer, *place)}({variable})"
