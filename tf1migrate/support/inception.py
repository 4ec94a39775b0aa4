"""Inception v3 of `slim.nets`, under the names that its checkpoints have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

import tensorflow as tf

from . import initializers, slim, variables

__all__ = ["inception_v3", "inception_v3_arg_scope", "inception_v3_base"]

_LINEAR = {"activation_fn": None, "normalizer_fn": None}


class _Layer(NamedTuple):
    """A pooling has no depth. The end of a name gives the size of the kernel, unless `kernel` does."""

    name: str
    depth: int = 0
    stride: int = 1
    padding: str = "SAME"
    kernel: Any = None


def _halving(name: str, depth: int = 0) -> _Layer:
    return _Layer(name, depth, 2, "VALID", 3)


def _chain(*layers: tuple[str, int]) -> list[Any]:
    return [_Layer(f"Conv2d_0{letter}_{size}", depth) for letter, (size, depth) in zip("abcde", layers)]


def _pooled(depth: int) -> list[Any]:
    return [_Layer("AvgPool_0a_3x3"), _Layer("Conv2d_0b_1x1", depth)]


def _fork(wide: str, tall: str) -> list[_Layer]:
    return [_Layer(f"Conv2d_0{wide}_1x3", 384), _Layer(f"Conv2d_0{tall}_3x1", 384)]


def _blocks() -> Iterator[tuple[str, list[list[Any]]]]:
    """The branches of each. Where a branch has a list for a layer, those work side by side."""
    usual = _chain(("1x1", 48), ("5x5", 64))
    misnamed = [_Layer("Conv2d_0b_1x1", 48), _Layer("Conv_1_0c_5x5", 64)]
    for name, second, pooled in (("5b", usual, 32), ("5c", misnamed, 64), ("5d", usual, 64)):
        third = _chain(("1x1", 64), ("3x3", 96), ("3x3", 96))
        yield name, [_chain(("1x1", 64)), second, third, _pooled(pooled)]

    shrink = [_halving("MaxPool_1a_3x3")]
    second = [*_chain(("1x1", 64), ("3x3", 96)), _halving("Conv2d_1a_1x1", 96)]
    yield "6a", [[_halving("Conv2d_1a_1x1", 384)], second, shrink]
    for name, inner in (("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)):
        second = _chain(("1x1", inner), ("1x7", inner), ("7x1", 192))
        third = _chain(("1x1", inner), ("7x1", inner), ("1x7", inner), ("7x1", inner), ("1x7", 192))
        yield name, [_chain(("1x1", 192)), second, third, _pooled(192)]

    first = [*_chain(("1x1", 192)), _halving("Conv2d_1a_3x3", 320)]
    second = [*_chain(("1x1", 192), ("1x7", 192), ("7x1", 192)), _halving("Conv2d_1a_3x3", 192)]
    yield "7a", [first, second, shrink]
    for name, tall in (("7b", "b"), ("7c", "c")):
        second = [*_chain(("1x1", 384)), _fork("b", tall)]
        third = [*_chain(("1x1", 448), ("3x3", 384)), _fork("c", "d")]
        yield name, [_chain(("1x1", 320)), second, third, _pooled(192)]


_STEM = (
    _halving("Conv2d_1a_3x3", 32),
    _Layer("Conv2d_2a_3x3", 32, padding="VALID"),
    _Layer("Conv2d_2b_3x3", 64),
    _halving("MaxPool_3a_3x3"),
    _Layer("Conv2d_3b_1x1", 80, padding="VALID"),
    _Layer("Conv2d_4a_3x3", 192, padding="VALID"),
    _halving("MaxPool_5a_3x3"),
)


def _scaling(min_depth: int, multiplier: float) -> Callable[[int], int]:
    if multiplier <= 0:
        raise ValueError("depth_multiplier must be positive")
    return lambda depth: max(int(depth * multiplier), min_depth)


def _apply(layer: Any, net: tf.Tensor, scaled: Callable[[int], int]) -> tf.Tensor:
    if isinstance(layer, list):
        return tf.concat([_apply(one, net, scaled) for one in layer], 3)
    kernel = layer.kernel or [int(size) for size in layer.name[-3:].split("x")]
    settings = {"stride": layer.stride, "padding": layer.padding, "scope": layer.name}
    if layer.depth:
        return slim.conv2d(net, scaled(layer.depth), kernel, **settings)
    return (slim.max_pool2d if layer.name.startswith("Max") else slim.avg_pool2d)(net, kernel, **settings)


def _mixed(name: str, branches: list[list[Any]], net: tf.Tensor, scaled: Callable[[int], int]) -> tf.Tensor:
    ends = [net] * len(branches)
    with variables.variable_scope(name):
        for number, layers in enumerate(branches):
            with variables.variable_scope(f"Branch_{number}"):
                for layer in layers:
                    ends[number] = _apply(layer, ends[number], scaled)
        return tf.concat(ends, 3)


def inception_v3_base(
    inputs: tf.Tensor,
    final_endpoint: str = "Mixed_7c",
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    scope: Any = None,
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    scaled, net, end_points = _scaling(min_depth, depth_multiplier), inputs, {}
    stem = {layer.name: layer for layer in _STEM}
    blocks = {f"Mixed_{name}": branches for name, branches in _blocks()}
    with variables.variable_scope(scope, "InceptionV3"):
        for name in (*stem, *blocks):
            net = _apply(stem[name], net, scaled) if name in stem else _mixed(name, blocks[name], net, scaled)
            end_points[name] = net
            if name == final_endpoint:
                return net, end_points
    raise ValueError(f"Inception v3 has no end point {final_endpoint}")


def inception_v3(
    inputs: tf.Tensor,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    prediction_fn: Any = slim.softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV3",
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    def classes(net: tf.Tensor, **settings: Any) -> tf.Tensor:
        logits = slim.conv2d(net, num_classes, 1, **_LINEAR, **settings)
        return tf.squeeze(logits, [1, 2], name="SpatialSqueeze") if spatial_squeeze else logits

    scaled, small = _scaling(min_depth, depth_multiplier), initializers.truncated_normal_initializer
    mode = slim.arg_scope([slim.batch_norm, slim.dropout], is_training=is_training)
    with variables.variable_scope(scope, "InceptionV3", reuse=reuse) as opened, mode:
        net, ends = inception_v3_base(inputs, "Mixed_7c", min_depth, depth_multiplier, opened)
        with variables.variable_scope("AuxLogits"), slim.arg_scope([slim.conv2d], stride=1, padding="SAME"):
            side = _apply(_Layer("AvgPool_1a_5x5", 0, 3, "VALID"), ends["Mixed_6e"], scaled)
            side = _apply(_Layer("Conv2d_1b_1x1", 128), side, scaled)
            with slim.arg_scope([slim.conv2d], weights_initializer=small(0.0, 0.01)):
                side = _apply(_Layer(f"Conv2d_2a_{_window(side, 5)}", 768, 1, "VALID"), side, scaled)
            ends["AuxLogits"] = classes(side, weights_initializer=small(0.0, 0.001), scope="Conv2d_2b_1x1")
        with variables.variable_scope("Logits"):
            net = _apply(_Layer(f"AvgPool_1a_{_window(net, 8)}", 0, 2, "VALID"), net, scaled)
            ends["PreLogits"] = slim.dropout(net, dropout_keep_prob, scope="Dropout_1b")
            ends["Logits"] = classes(ends["PreLogits"], scope="Conv2d_1c_1x1")
        ends["Predictions"] = prediction_fn(ends["Logits"], scope="Predictions")
    return ends["Logits"], ends


vars(inception_v3)["default_image_size"] = 299


def _window(net: tf.Tensor, size: int) -> str:
    """No larger than the image, if that is known."""
    sides = net.shape[1:3]
    return "x".join(str(min(side, size) if sides.is_fully_defined() else size) for side in sides.as_list())


def inception_v3_arg_scope(
    weight_decay: float = 0.00004,
    batch_norm_var_collection: str = "moving_vars",
    batch_norm_decay: float = 0.9997,
    batch_norm_epsilon: float = 0.001,
    updates_collections: Any = variables.GraphKeys.UPDATE_OPS,
    use_fused_batchnorm: bool = True,
) -> Any:
    norm = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "updates_collections": updates_collections,
        "fused": use_fused_batchnorm,
        "variables_collections": {
            f"moving_{what}": [batch_norm_var_collection] for what in ("mean", "variance")
        },
    }
    decayed = slim.arg_scope(
        [slim.conv2d, slim.fully_connected], weights_regularizer=slim.l2_regularizer(weight_decay)
    )
    normalized = slim.arg_scope(
        [slim.conv2d],
        weights_initializer=slim.variance_scaling_initializer(),
        activation_fn=tf.nn.relu,
        normalizer_fn=slim.batch_norm,
        normalizer_params=norm,
    )
    with decayed, normalized:
        return slim.current_arg_scope()
