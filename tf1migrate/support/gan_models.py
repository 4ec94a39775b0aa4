"""A generator and a discriminator as one value, with its losses and summaries, as in `tf.contrib.gan`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from . import gan_losses

__all__ = [
    "add_gan_model_summaries",
    "image_grid",
    "least_squares_discriminator_loss",
    "least_squares_generator_loss",
    "minimax_discriminator_loss",
    "modified_discriminator_loss",
    "modified_generator_loss",
    "wasserstein_discriminator_loss",
    "wasserstein_generator_loss",
    "GANLoss",
    "GANModel",
    "gan_loss",
    "gan_model",
]

v1 = tf.compat.v1
Loss = Callable[..., tf.Tensor]


class GANModel(NamedTuple):
    generator_inputs: Any
    generated_data: Any
    generator_variables: Any
    generator_scope: Any
    generator_fn: Any
    real_data: Any
    discriminator_real_outputs: Any
    discriminator_gen_outputs: Any
    discriminator_variables: Any
    discriminator_scope: Any
    discriminator_fn: Any


class GANLoss(NamedTuple):
    generator_loss: Any
    discriminator_loss: Any


def gan_model(
    generator_fn: Callable[..., Any],
    discriminator_fn: Callable[..., Any],
    real_data: Any,
    generator_inputs: Any,
    generator_scope: Any = "Generator",
    discriminator_scope: Any = "Discriminator",
    check_shapes: bool = True,
) -> GANModel:
    inputs, real = _tensors(generator_inputs), _tensors(real_data)
    with v1.variable_scope(generator_scope) as maker:
        fake = generator_fn(inputs)
    with v1.variable_scope(discriminator_scope) as judge:
        on_fake = discriminator_fn(fake, inputs)
    with v1.variable_scope(judge, reuse=True):
        on_real = discriminator_fn(real, inputs)
    if check_shapes:
        fake.shape.assert_is_compatible_with(real.shape)
    of_maker, of_judge = v1.trainable_variables(maker.name), v1.trainable_variables(judge.name)
    return GANModel(
        inputs, fake, of_maker, maker, generator_fn, real, on_real, on_fake, of_judge, judge, discriminator_fn
    )


def _tensors(values: Any) -> Any:
    if isinstance(values, dict):
        return {key: tf.convert_to_tensor(value) for key, value in values.items()}
    if isinstance(values, (list, tuple)):
        return list(map(tf.convert_to_tensor, values))
    return tf.convert_to_tensor(values)


def _of_generator(loss: Loss) -> Loss:
    return lambda gan_model, **options: loss(gan_model.discriminator_gen_outputs, **options)


def _of_discriminator(loss: Loss) -> Loss:
    return lambda gan_model, **options: loss(
        gan_model.discriminator_real_outputs, gan_model.discriminator_gen_outputs, **options
    )


wasserstein_generator_loss = _of_generator(gan_losses.wasserstein_generator_loss)
modified_generator_loss = _of_generator(gan_losses.modified_generator_loss)
least_squares_generator_loss = _of_generator(gan_losses.least_squares_generator_loss)
wasserstein_discriminator_loss = _of_discriminator(gan_losses.wasserstein_discriminator_loss)
modified_discriminator_loss = _of_discriminator(gan_losses.modified_discriminator_loss)
minimax_discriminator_loss = _of_discriminator(gan_losses.minimax_discriminator_loss)
least_squares_discriminator_loss = _of_discriminator(gan_losses.least_squares_discriminator_loss)


def gan_loss(
    model: GANModel,
    generator_loss_fn: Loss = wasserstein_generator_loss,
    discriminator_loss_fn: Loss = wasserstein_discriminator_loss,
    gradient_penalty_weight: Any = None,
    gradient_penalty_epsilon: float = 1e-10,
    gradient_penalty_target: float = 1.0,
    gradient_penalty_one_sided: bool = False,
    *,
    add_summaries: bool = True,
) -> GANLoss:
    of_maker = generator_loss_fn(model, add_summaries=add_summaries)
    of_judge = discriminator_loss_fn(model, add_summaries=add_summaries)
    if tf.is_tensor(gradient_penalty_weight) or gradient_penalty_weight:
        excess = _slopes(model, gradient_penalty_epsilon) / gradient_penalty_target - 1
        with tf.name_scope("wasserstein_gradient_penalty"):
            penalty = v1.losses.compute_weighted_loss(
                tf.square(tf.nn.relu(excess) if gradient_penalty_one_sided else excess)
            )
            if add_summaries:
                v1.summary.scalar("gradient_penalty_loss", penalty)
        of_judge += gradient_penalty_weight * penalty
    return GANLoss(
        of_maker + _regularization(model.generator_scope),
        of_judge + _regularization(model.discriminator_scope),
    )


def _slopes(model: GANModel, epsilon: float) -> tf.Tensor:
    """The norm of the discriminator's gradient, at a random point between each real and generated example."""
    way = model.generated_data - model.real_data
    axes = list(range(1, way.shape.rank))
    between = model.real_data + way * tf.random.uniform(
        [way.shape.as_list()[0] or tf.shape(way)[0]] + [1] * len(axes)
    )
    # At the top name scope, so that the updates of this call count as the discriminator's.
    with v1.name_scope(None), v1.variable_scope(model.discriminator_scope, reuse=v1.AUTO_REUSE):
        scores = model.discriminator_fn(between, model.generator_inputs)
    (gradient,) = tf.gradients(scores[0] if isinstance(scores, tuple) else scores, between)
    return tf.sqrt(tf.reduce_sum(tf.square(gradient), axes) + epsilon)


def _regularization(scope: Any) -> Any:
    return v1.losses.get_regularization_loss(scope.name) if scope else 0


def add_gan_model_summaries(gan_model: GANModel) -> None:
    for group in ("generator_variables", "discriminator_variables"):
        with tf.name_scope(group):
            for variable in getattr(gan_model, group):
                v1.summary.histogram(variable.name, variable)


def image_grid(
    input_tensor: tf.Tensor,
    grid_shape: Sequence[int],
    image_shape: Sequence[int] = (32, 32),
    num_channels: int = 3,
) -> tf.Tensor:
    """A batch of one image, which has the given ones row by row."""
    (rows, columns), (height, width) = grid_shape, image_shape
    tiles = tf.reshape(input_tensor, [rows, columns, height, width, num_channels])
    return tf.reshape(tf.transpose(tiles, [0, 2, 1, 3, 4]), [1, rows * height, columns * width, num_channels])
