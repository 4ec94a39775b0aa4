"""The VGG networks of `slim.nets`, under the names that their checkpoints have."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from . import slim, slim_utils, variables

__all__ = ["vgg_16", "vgg_19", "vgg_a", "vgg_arg_scope"]

_DEPTHS = (64, 128, 256, 512, 512)
_CONVOLUTIONS = {"vgg_a": (1, 1, 2, 2, 2), "vgg_16": (2, 2, 3, 3, 3), "vgg_19": (2, 2, 4, 4, 4)}


def vgg_arg_scope(weight_decay: float = 0.0005) -> Any:
    weighted = slim.arg_scope(
        [slim.conv2d, slim.fully_connected],
        activation_fn=tf.nn.relu,
        weights_regularizer=slim.l2_regularizer(weight_decay),
        biases_initializer=tf.zeros,
    )
    with weighted, slim.arg_scope([slim.conv2d], padding="SAME"):
        return slim.current_arg_scope()


def _vgg(
    inputs: tf.Tensor,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.5,
    spatial_squeeze: bool = True,
    scope: Any = ...,
    *,
    kind: str,
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    with variables.variable_scope(kind if scope is ... else scope, kind) as opened:
        ends = f"{opened.name if kind == 'vgg_19' else opened.original_name_scope}_end_points"
        with slim.arg_scope([slim.conv2d, slim.max_pool2d], outputs_collections=ends):
            net = inputs
            for number, (count, depth) in enumerate(zip(_CONVOLUTIONS[kind], _DEPTHS), 1):
                net = slim.repeat(net, count, slim.conv2d, depth, 3, scope=f"conv{number}")
                net = slim.max_pool2d(net, 2, scope=f"pool{number}")
            net = slim.conv2d(net, 4096, 7, padding="VALID", scope="fc6")
            net = slim.dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout6")
            net = slim.conv2d(net, 4096, 1, scope="fc7")
            net = slim.dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout7")
            net = slim.conv2d(net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8")
        end_points = slim_utils.convert_collection_to_dict(ends)
        if spatial_squeeze:
            net = end_points[f"{opened.name}/fc8"] = tf.squeeze(net, [1, 2], name="fc8/squeezed")
        return net, end_points


vgg_a = partial(_vgg, kind="vgg_a")
vgg_16 = partial(_vgg, kind="vgg_16")
vgg_19 = partial(_vgg, kind="vgg_19")
for _network in (vgg_a, vgg_16, vgg_19):
    vars(_network)["default_image_size"] = 224
