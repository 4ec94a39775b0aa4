"""The subclass that makes a Keras batch norm track what TF1's fused operation tracked."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node, literal
from tf1migrate.analysis.shapes import rank_of
from tf1migrate.analysis.tf_models.variables import collection_key
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.steps.moving_averages import outcomes_of
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.core.imports import TF

_FUSED = '''\
class {name}({tf}.keras.layers.BatchNormalization):
    """Tracks the unbiased variance of {what}, as TF1 did. Keras tracks the biased one."""

    def call(self, inputs, training=False):
        outputs = super().call(inputs, training=training)
        rank, [axis] = len(inputs.shape), {tf}.nest.flatten(self.axis)
        if training and self.trainable and rank {test}:
            variance = {tf}.math.reduce_variance(inputs, [a for a in range(rank) if a != axis % rank])
            count = {tf}.cast({tf}.size(inputs) // {tf}.size(variance), variance.dtype)
            self.moving_variance.assign_add((1 - self.momentum) * variance / {tf}.maximum(count - 1, 1))
        return outputs'''
_OF_IMAGES = {"what": "images", "test": "== 4"}
_OF_ROWS_TOO = {"what": "rows and images", "test": "in (2, 4)"}
_LEAST_EPSILON = 1e-5  # the fused operation took no smaller one


def class_of(writer: Writer, layer: Node) -> str | None:
    """The subclass that a layer needs, if it needs one."""
    shared, near = writer.shared, layer.expression
    outcomes, ranks = outcomes_of(shared, layer), _fused_ranks(layer)
    if outcomes and layer.constant("trainable", True) is not True:
        raise Obstacle.LAYERS.at(
            layer, "a frozen batch norm still trained on each batch in TF1, and does not in Keras"
        )
    if layer.facts["symbol"].startswith("contrib.") and "updates_collections" in layer.arguments:
        _check_collection(layer)
    may_be_fused = (
        any(rank_of(call.arguments["inputs"]) in (None, *ranks) for call in layer.facts["calls"]) and ranks
    )
    epsilon = layer.constant("epsilon")
    if may_be_fused and isinstance(epsilon, float) and epsilon < _LEAST_EPSILON:
        raise Obstacle.LAYERS.at(layer, "TF1 raised so small an epsilon for some shapes of input")
    if not (may_be_fused and True in outcomes):
        return None
    module = shared.module_of(near)
    name = shared.fresh((module, ranks), "FusedBatchNormalization", near)
    shared.define(module, name, _FUSED.format(name=name, tf=TF, **_OF_ROWS_TOO if 2 in ranks else _OF_IMAGES))
    return name


def _check_collection(layer: Node) -> None:
    given = layer.arguments["updates_collections"]
    if literal(given) is not None and collection_key(given) != "update_ops":
        raise Obstacle.LAYERS.at(layer, "this batch norm puts its updates in a collection of its own")


def _fused_ranks(layer: Node) -> tuple[int, ...]:
    """The ranks of input for which TF1 took the fused operation, which corrects the variance."""
    fused = layer.constant("fused")
    if fused is ...:
        raise Obstacle.LAYERS.at(layer, "it is not known whether this batch norm is fused")
    if fused is False or layer.constant("axis", -1) == 2:
        return ()
    return (2, 4) if layer.facts["symbol"].startswith("contrib.") else (4,)
