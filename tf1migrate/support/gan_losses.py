"""The losses of `tf.contrib.gan.losses.wargs`, which take the discriminator's outputs."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = [
    "least_squares_discriminator_loss",
    "least_squares_generator_loss",
    "minimax_discriminator_loss",
    "modified_discriminator_loss",
    "modified_generator_loss",
    "wasserstein_discriminator_loss",
    "wasserstein_generator_loss",
]

v1 = tf.compat.v1


def wasserstein_generator_loss(
    discriminator_gen_outputs: Any, weights: Any = 1.0, *, add_summaries: bool = False
) -> tf.Tensor:
    with tf.name_scope("generator_wasserstein_loss"):
        loss = _mean(-tf.cast(discriminator_gen_outputs, tf.float32), weights)
        return _of_generator("wass", loss, add_summaries)


def wasserstein_discriminator_loss(
    discriminator_real_outputs: Any,
    discriminator_gen_outputs: Any,
    real_weights: Any = 1.0,
    generated_weights: Any = 1.0,
    *,
    add_summaries: bool = False,
) -> tf.Tensor:
    with tf.name_scope("discriminator_wasserstein_loss"):
        real = _mean(tf.cast(discriminator_real_outputs, tf.float32), real_weights)
        fake = _mean(tf.cast(discriminator_gen_outputs, tf.float32), generated_weights)
        return _of_discriminator("wass", real, fake, fake - real, add_summaries)


def modified_generator_loss(
    discriminator_gen_outputs: Any,
    label_smoothing: Any = 0.0,
    weights: Any = 1.0,
    *,
    add_summaries: bool = False,
) -> tf.Tensor:
    with tf.name_scope("generator_modified_loss"):
        loss = _cross_entropy(discriminator_gen_outputs, 1.0 - label_smoothing / 2, weights)
        return _of_generator("modified", loss, add_summaries)


def modified_discriminator_loss(
    discriminator_real_outputs: Any,
    discriminator_gen_outputs: Any,
    label_smoothing: Any = 0.25,
    real_weights: Any = 1.0,
    generated_weights: Any = 1.0,
    *,
    add_summaries: bool = False,
) -> tf.Tensor:
    with tf.name_scope("discriminator_modified_loss"):
        real = _cross_entropy(discriminator_real_outputs, 1.0 - label_smoothing / 2, real_weights)
        fake = _cross_entropy(discriminator_gen_outputs, 0.0, generated_weights)
        return _of_discriminator("minimax", real, fake, real + fake, add_summaries)


minimax_discriminator_loss = modified_discriminator_loss


def least_squares_generator_loss(
    discriminator_gen_outputs: Any, real_label: Any = 1, weights: Any = 1.0, *, add_summaries: bool = False
) -> tf.Tensor:
    return _of_generator("lsq", _half_square(discriminator_gen_outputs, real_label, weights), add_summaries)


def least_squares_discriminator_loss(
    discriminator_real_outputs: Any,
    discriminator_gen_outputs: Any,
    real_label: Any = 1,
    fake_label: Any = 0,
    real_weights: Any = 1.0,
    generated_weights: Any = 1.0,
    *,
    add_summaries: bool = False,
) -> tf.Tensor:
    real = _half_square(discriminator_real_outputs, real_label, real_weights)
    fake = _half_square(discriminator_gen_outputs, fake_label, generated_weights)
    return _of_discriminator("lsq", real, fake, real + fake, add_summaries)


def _mean(values: tf.Tensor, weights: Any) -> tf.Tensor:
    return v1.losses.compute_weighted_loss(values, weights, loss_collection=None)


def _cross_entropy(logits: Any, label: Any, weights: Any) -> tf.Tensor:
    return _mean(tf.nn.sigmoid_cross_entropy_with_logits(label * tf.ones_like(logits), logits), weights)


def _half_square(outputs: Any, label: Any, weights: Any) -> tf.Tensor:
    return _mean(tf.square(tf.cast(outputs, tf.float32) - label) / 2, weights)


def _of_generator(kind: str, loss: tf.Tensor, add_summaries: bool) -> tf.Tensor:
    v1.losses.add_loss(loss)
    if add_summaries:
        v1.summary.scalar(f"generator_{kind}_loss", loss)
    return loss


def _of_discriminator(
    kind: str, real: tf.Tensor, fake: tf.Tensor, loss: tf.Tensor, add_summaries: bool
) -> tf.Tensor:
    v1.losses.add_loss(loss)
    for part, value in {"gen_": fake, "real_": real, "": loss}.items() if add_summaries else ():
        v1.summary.scalar(f"discriminator_{part}{kind}_loss", value)
    return loss
