"""The residual networks of `slim.nets`, under the names that their checkpoints have.

Version 1 activates after each sum. Version 2 normalizes and activates before each unit.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from . import slim, slim_utils, variables

__all__ = [
    "Block",
    "conv2d_same",
    "resnet_arg_scope",
    "resnet_v1",
    "resnet_v1_101",
    "resnet_v1_152",
    "resnet_v1_200",
    "resnet_v1_50",
    "resnet_v1_block",
    "resnet_v2",
    "resnet_v2_101",
    "resnet_v2_152",
    "resnet_v2_200",
    "resnet_v2_50",
    "resnet_v2_block",
    "stack_blocks_dense",
    "subsample",
]

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}
_ROOT_STRIDE = 4
_LINEAR = {"activation_fn": None, "normalizer_fn": None}


class Block(NamedTuple):
    scope: str
    unit_fn: Any
    args: list[dict[str, Any]]  # of each unit


def resnet_arg_scope(
    weight_decay: float = 0.0001,
    batch_norm_decay: float = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Any:
    norm = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "scale": batch_norm_scale,
        "updates_collections": variables.GraphKeys.UPDATE_OPS,
    }
    convolutions = slim.arg_scope(
        [slim.conv2d],
        weights_regularizer=slim.l2_regularizer(weight_decay),
        weights_initializer=slim.variance_scaling_initializer(),
        activation_fn=tf.nn.relu,
        normalizer_fn=slim.batch_norm,
        normalizer_params=norm,
    )
    with (
        convolutions,
        slim.arg_scope([slim.batch_norm], **norm),
        slim.arg_scope([slim.max_pool2d], padding="SAME"),
    ):
        return slim.current_arg_scope()


def subsample(inputs: tf.Tensor, factor: int, scope: str | None = None) -> tf.Tensor:
    return inputs if factor == 1 else slim.max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(
    inputs: tf.Tensor, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None
) -> tf.Tensor:
    """Its padding does not depend on the size of the image, as that of "SAME" does with a stride."""
    if stride > 1:
        reach = (kernel_size - 1) * rate
        margins = [reach // 2, reach - reach // 2]
        inputs = tf.pad(inputs, [[0, 0], margins, margins, [0, 0]])
    padding = "VALID" if stride > 1 else "SAME"
    return slim.conv2d(
        inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope
    )


@slim.add_arg_scope
def stack_blocks_dense(
    net: tf.Tensor, blocks: list[Block], output_stride: Any = None, outputs_collections: Any = None
) -> tf.Tensor:
    """Once the strides come to `output_stride`, the rest become rates of dilation."""
    reached = rate = 1
    for block in blocks:
        with variables.variable_scope(block.scope, "block") as scope:
            for number, unit in enumerate(block.args, 1):
                with variables.variable_scope(f"unit_{number}"):
                    if reached == output_stride:
                        net = block.unit_fn(net, **{**unit, "stride": 1, "rate": rate})
                        rate *= unit.get("stride", 1)
                    else:
                        net = block.unit_fn(net, **unit, rate=1)
                        reached *= unit.get("stride", 1)
        slim_utils.collect_named_outputs(outputs_collections, scope.name, net)
    if output_stride not in (None, reached):
        raise ValueError(f"the strides of these blocks never come to {output_stride}")
    return net


def _bottleneck(
    version: int,
    inputs: tf.Tensor,
    depth: int,
    depth_bottleneck: int,
    stride: int,
    rate: int = 1,
    outputs_collections: Any = None,
    scope: Any = None,
) -> tf.Tensor:
    linear = _LINEAR if version == 2 else {"activation_fn": None}
    with variables.variable_scope(scope, f"bottleneck_v{version}"):
        start = slim.batch_norm(inputs, activation_fn=tf.nn.relu, scope="preact") if version == 2 else inputs
        if depth == inputs.shape[-1]:
            shortcut = subsample(inputs, stride, "shortcut")
        else:
            shortcut = slim.conv2d(start, depth, 1, stride=stride, scope="shortcut", **linear)
        net = slim.conv2d(start, depth_bottleneck, 1, stride=1, scope="conv1")
        net = conv2d_same(net, depth_bottleneck, 3, stride, rate, "conv2")
        net = slim.conv2d(net, depth, 1, stride=1, scope="conv3", **linear)
        return slim_utils.finished(shortcut + net, tf.nn.relu if version == 1 else None, outputs_collections)


_BOTTLENECKS = {version: slim.add_arg_scope(partial(_bottleneck, version)) for version in (1, 2)}


def _block(scope: str, base_depth: int, num_units: int, stride: int, *, version: int) -> Block:
    depths = {"depth": 4 * base_depth, "depth_bottleneck": base_depth}
    units = [{**depths, "stride": each} for each in [1] * (num_units - 1) + [stride]]
    return Block(scope, _BOTTLENECKS[version], units)


def _resnet(
    inputs: tf.Tensor,
    blocks: list[Block],
    num_classes: int | None = None,
    is_training: Any = True,
    global_pool: bool = True,
    output_stride: int | None = None,
    include_root_block: bool = True,
    reuse: Any = None,
    scope: Any = None,
    *,
    version: int,
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    with variables.variable_scope(scope, f"resnet_v{version}", reuse=reuse) as opened:
        ends = f"{opened.original_name_scope}_end_points"
        named = slim.arg_scope(
            [slim.conv2d, _BOTTLENECKS[version], stack_blocks_dense], outputs_collections=ends
        )
        with named, slim.arg_scope([slim.batch_norm], is_training=is_training):
            net, wanted = (
                inputs,
                output_stride and output_stride / (_ROOT_STRIDE if include_root_block else 1),
            )
            if include_root_block:
                with slim.arg_scope([slim.conv2d], **(_LINEAR if version == 2 else {})):
                    net = conv2d_same(net, 64, 7, 2, scope="conv1")
                net = slim.max_pool2d(net, 3, stride=2, scope="pool1")
            net = stack_blocks_dense(net, blocks, wanted)
            if version == 2:
                net = slim.batch_norm(net, activation_fn=tf.nn.relu, scope="postnorm")
            if global_pool:
                net = tf.reduce_mean(net, [1, 2], keepdims=True, name="pool5")
            if num_classes is None:
                return net, slim_utils.convert_collection_to_dict(ends)
            net = slim.conv2d(net, num_classes, 1, scope="logits", **_LINEAR)
            end_points = slim_utils.convert_collection_to_dict(ends)
            end_points["predictions"] = slim.softmax(net, scope="predictions")
            return net, end_points


def _standard(
    inputs: tf.Tensor,
    num_classes: int | None = None,
    is_training: Any = True,
    global_pool: bool = True,
    output_stride: int | None = None,
    reuse: Any = None,
    scope: Any = ...,
    *,
    version: int,
    layers: int,
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    blocks = [
        _block(f"block{number}", 32 * 2**number, units, 2 if number < 4 else 1, version=version)
        for number, units in enumerate(_UNITS[layers], 1)
    ]
    scope = f"resnet_v{version}_{layers}" if scope is ... else scope
    return _resnet(
        inputs,
        blocks,
        num_classes,
        is_training,
        global_pool,
        output_stride,
        True,
        reuse,
        scope,
        version=version,
    )


resnet_v1 = partial(_resnet, version=1)
resnet_v1_block = partial(_block, version=1)
resnet_v1_50 = partial(_standard, version=1, layers=50)
resnet_v1_101 = partial(_standard, version=1, layers=101)
resnet_v1_152 = partial(_standard, version=1, layers=152)
resnet_v1_200 = partial(_standard, version=1, layers=200)
resnet_v2 = partial(_resnet, version=2)
resnet_v2_block = partial(_block, version=2)
resnet_v2_50 = partial(_standard, version=2, layers=50)
resnet_v2_101 = partial(_standard, version=2, layers=101)
resnet_v2_152 = partial(_standard, version=2, layers=152)
resnet_v2_200 = partial(_standard, version=2, layers=200)
