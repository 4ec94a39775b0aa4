"""Seeds and random initializers."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.randomness import WITH_STATELESS_FORM
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.imports import TF, stand_in

_KERAS_INITIALIZERS = "RandomNormal RandomUniform TruncatedNormal"


@translates(Op.SEED)
def _seed(writer: Writer, node: Node) -> None:
    if not writer.program.randomness.seeds_keras:
        return
    if not isinstance(parent(node.expression), ast.Expr) or not all(
        map(writer.program.purity.of_expression, node.sources.values())
    ):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            node, "this seed has to be given to Keras too, and cannot be worked out twice"
        )
    seed = writer.argument(node, "seed") or "None"
    seed = seed if node.constant("seed") is not ... else f"{operand(seed)} and int({seed})"
    writer.before.append(f"{stand_in('random')}.seed({seed})  # Keras takes its seeds from here")


@translates(*WITH_STATELESS_FORM)
def _draw(writer: Writer, node: Node) -> str | None:
    if not writer.program.randomness.is_stateless(node):
        return None
    arguments = [writer.argument(node, "shape") or "", f"seed=[0, {writer.argument(node, 'seed')}]"]
    arguments += writer.keywords(node, "mean stddev minval maxval dtype name")
    return templates.call(f"{TF}.random.stateless_{node.op.rpartition('.')[2]}", arguments)


@translates(*(f"keras.initializers.{name}" for name in _KERAS_INITIALIZERS.split()))
def _keras_initializer(writer: Writer, node: Node) -> str | None:
    """One object now gives the same values each time, so each variable needs its own."""
    keyword = parent(node.expression)
    users = writer.staging.made_at.get(parent(keyword) or node.expression, ()) if keyword else ()
    has_one_user = isinstance(keyword, ast.keyword) and any(
        user.op in (Op.VARIABLE, Op.LAYER_OBJECT) for user in users
    )
    if has_one_user or node.constant("seed") is not None or node.facts["is_tf2"]:
        return None
    if not writer.program.purity.of_expression(node.expression):
        raise Obstacle.RANDOM_STREAMS.at(
            node, "this initializer has to be made anew for each variable, but its settings cannot"
        )
    code = f"lambda shape, dtype=None: {writer.spliced(node.expression)}(shape, dtype)"
    return code if isinstance(keyword, ast.Assign | ast.keyword) else f"({code})"
