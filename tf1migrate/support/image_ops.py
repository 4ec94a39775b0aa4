"""Projective transforms of images, as in `tf.contrib.image`.

A transform is the first eight entries of a 3 x 3 matrix, which takes an output pixel (x, y, 1) to its source.
Images have the shape [height, width], [height, width, channels] or [batch, height, width, channels].
"""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

__all__ = [
    "angles_to_projective_transforms",
    "compose_transforms",
    "flat_transforms_to_matrices",
    "matrices_to_flat_transforms",
    "rotate",
    "transform",
    "translate",
    "translations_to_projective_transforms",
]

_ADDED_AXES = {2: [0, 3], 3: [0], 4: []}  # by rank, to make a batch with channels


def transform(
    images: tf.Tensor,
    transforms: tf.Tensor,
    interpolation: str = "NEAREST",
    output_shape: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """Pixels whose source is outside the image are 0."""
    with tf.name_scope(name or "transform"):
        batch, added = _as_batch(images)
        size = tf.shape(batch)[1:3] if output_shape is None else output_shape
        moved = tf.raw_ops.ImageProjectiveTransformV3(
            images=batch,
            transforms=tf.reshape(tf.convert_to_tensor(transforms, tf.float32), [-1, 8]),
            output_shape=size,
            fill_value=0.0,
            interpolation=interpolation.upper(),
        )
        if output_shape is None:
            moved.set_shape(batch.shape)
        return tf.squeeze(moved, added) if added else moved


def rotate(
    images: tf.Tensor, angles: tf.Tensor, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    """Counterclockwise about the centre, in radians."""
    with tf.name_scope(name or "rotate"):
        size = tf.cast(tf.shape(_as_batch(images)[0]), tf.float32)
        return transform(images, angles_to_projective_transforms(angles, size[1], size[2]), interpolation)


def translate(
    images: tf.Tensor, translations: tf.Tensor, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name or "translate"):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def angles_to_projective_transforms(
    angles: tf.Tensor, image_height: Any, image_width: Any, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name or "angles_to_projective_transforms"):
        angles = tf.reshape(tf.convert_to_tensor(angles, tf.float32), [-1])
        cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
        right, bottom = image_width - 1, image_height - 1
        shift_x = (right - (cos * right - sin * bottom)) / 2
        shift_y = (bottom - (sin * right + cos * bottom)) / 2
        return tf.stack([cos, -sin, shift_x, sin, cos, shift_y, zero, zero], 1)


def translations_to_projective_transforms(translations: tf.Tensor, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name or "translations_to_projective_transforms"):
        x, y = tf.unstack(tf.reshape(tf.convert_to_tensor(translations, tf.float32), [-1, 2]), axis=1)
        one, zero = tf.ones_like(x), tf.zeros_like(x)
        return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1)


def compose_transforms(*transforms: tf.Tensor) -> tf.Tensor:
    """One transform that does what these do in turn."""
    return matrices_to_flat_transforms(
        functools.reduce(tf.matmul, map(flat_transforms_to_matrices, transforms))
    )


def flat_transforms_to_matrices(transforms: tf.Tensor) -> tf.Tensor:
    entries = tf.pad(tf.reshape(transforms, [-1, 8]), [[0, 0], [0, 1]], constant_values=1)
    return tf.reshape(entries, [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: tf.Tensor) -> tf.Tensor:
    entries, scale = tf.split(tf.reshape(transform_matrices, [-1, 9]), [8, 1], 1)
    return entries / scale


def _as_batch(images: tf.Tensor) -> tuple[tf.Tensor, list[int]]:
    images = tf.convert_to_tensor(images)
    if images.shape.rank not in _ADDED_AXES:
        raise TypeError(f"images must be known to have rank 2, 3 or 4, but their shape is {images.shape}")
    added = _ADDED_AXES[images.shape.rank]
    return functools.reduce(tf.expand_dims, added, images), added
