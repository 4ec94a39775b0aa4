"""Resize images on TF1's pixel grid. `tf.image.resize` samples at other places, and gives other pixels."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["resample", "resize_images"]

# In the order of TF1's numbers for them.
_OPS = {
    "bilinear": tf.raw_ops.ResizeBilinear,
    "nearest": tf.raw_ops.ResizeNearestNeighbor,
    "bicubic": tf.raw_ops.ResizeBicubic,
    "area": tf.raw_ops.ResizeArea,
}


def resize_images(
    images: Any,
    size: Any,
    method: int | str = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """As `resample`, but images that are known to have the size come back as they are, dtype and all."""
    images = tf.convert_to_tensor(images)
    known = None if preserve_aspect_ratio else tf.get_static_value(tf.convert_to_tensor(size, tf.int32))
    if known is not None and images.shape[-3:-1].as_list() == list(known):
        return images
    return resample(images, size, method, align_corners, preserve_aspect_ratio, name)


def resample(
    images: Any,
    size: Any,
    method: int | str = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """One image or a batch. The result is float32, save that "nearest" keeps the dtype."""
    images = tf.convert_to_tensor(images)
    if images.shape.rank not in (3, 4):
        raise ValueError(f"images must have 3 or 4 dimensions, but have the shape {images.shape}")
    op = _OPS[method] if isinstance(method, str) else list(_OPS.values())[method]
    size = _fitted(images, size) if preserve_aspect_ratio else size
    if images.shape.rank == 4:
        return op(images=images, size=size, align_corners=align_corners, name=name)
    batch = op(images=tf.expand_dims(images, 0), size=size, align_corners=align_corners, name=name)
    return tf.squeeze(batch, 0)


def _fitted(images: tf.Tensor, box: Any) -> tf.Tensor:
    """The largest size in the box that has the images' proportions."""
    size = tf.cast(tf.shape(images)[-3:-1], tf.float32)
    scale = tf.reduce_min(tf.cast(tf.convert_to_tensor(box, tf.int32), tf.float32) / size)
    return tf.cast(tf.round(scale * size), tf.int32)
