"""Images sampled at computed points, as in `tf.contrib.image` and `tf.contrib.resampler`.

Images have the shape [batch, height, width, channels].
"""

from __future__ import annotations

import numpy as np
import tensorflow as tf

__all__ = ["dense_image_warp", "interpolate_spline", "resampler", "sparse_image_warp"]


def dense_image_warp(image: tf.Tensor, flow: tf.Tensor, name: str = "dense_image_warp") -> tf.Tensor:
    """Pixel (y, x) comes from (y, x) - flow. Outside the image, its edge continues."""
    with tf.name_scope(name):
        image, flow = tf.convert_to_tensor(image), tf.convert_to_tensor(flow)
        sources = _pixels(image, flow.dtype) - flow
        last = tf.cast(tf.shape(image)[1:3] - 2, flow.dtype)
        corners = tf.minimum(tf.maximum(tf.zeros_like(last), tf.floor(sources)), last)
        offsets = tf.cast(sources - corners, image.dtype)
        weights = tf.minimum(tf.maximum(tf.zeros_like(offsets), offsets), 1)
        return _bilinear(image, tf.cast(corners, tf.int32), weights)


def resampler(data: tf.Tensor, warp: tf.Tensor, name: str = "resampler") -> tf.Tensor:
    """Samples at the points (x, y) in the last axis of `warp`. Outside the image, all is 0."""
    with tf.name_scope(name):
        data = tf.convert_to_tensor(data)
        points = tf.convert_to_tensor(warp)[..., ::-1]
        size = tf.cast(tf.shape(data)[1:3], points.dtype)
        is_near = tf.reduce_all((points > -1) & (points < size), -1, keepdims=True)
        points = tf.where(is_near, points, tf.zeros_like(points))
        corners = tf.floor(points)
        framed = tf.pad(data, [[0, 0], [1, 1], [1, 1], [0, 0]])
        samples = _bilinear(framed, tf.cast(corners, tf.int32) + 1, points - corners)
        return tf.where(is_near, samples, tf.zeros_like(samples))


def sparse_image_warp(
    image: tf.Tensor,
    source_control_point_locations: tf.Tensor,
    dest_control_point_locations: tf.Tensor,
    interpolation_order: int = 2,
    regularization_weight: float = 0.0,
    num_boundary_points: int = 0,
    name: str = "sparse_image_warp",
) -> tuple[tf.Tensor, tf.Tensor]:
    """Moves the control points (y, x), and the rest smoothly with them. Returns the image and the flow."""
    with tf.name_scope(name):
        image, points = tf.convert_to_tensor(image), tf.convert_to_tensor(dest_control_point_locations)
        moves = points - tf.convert_to_tensor(source_control_point_locations)
        batch, height, width, _ = image.shape.as_list()
        if num_boundary_points > 0:
            grid = np.array(list(np.ndindex(num_boundary_points + 1, num_boundary_points + 1)))
            edge = grid[(grid % num_boundary_points == 0).any(1)] / num_boundary_points
            pinned = tf.constant(np.tile(edge * [height - 1, width - 1], [batch, 1, 1]), points.dtype)
            points, moves = tf.concat([points, pinned], 1), tf.concat([moves, tf.zeros_like(pinned)], 1)
        pixels = tf.tile(tf.reshape(_pixels(image, image.dtype), [1, -1, 2]), [batch, 1, 1])
        flow = interpolate_spline(points, moves, pixels, interpolation_order, regularization_weight)
        flow = tf.reshape(flow, [batch, height, width, 2])
        return dense_image_warp(image, flow), flow


def interpolate_spline(
    train_points: tf.Tensor,
    train_values: tf.Tensor,
    query_points: tf.Tensor,
    order: int,
    regularization_weight: float = 0.0,
    name: str = "interpolate_spline",
) -> tf.Tensor:
    """The polyharmonic spline through the values. Each argument has the shape [batch, points, size]."""
    with tf.name_scope(name):
        centres, values, queries = map(tf.convert_to_tensor, (train_points, train_values, query_points))

        def affine(points: tf.Tensor) -> tf.Tensor:
            return tf.pad(points, [[0, 0], [0, 0], [0, 1]], constant_values=1)

        def basis(points: tf.Tensor) -> tf.Tensor:
            squares = tf.reduce_sum(tf.square(points[:, :, None] - centres[:, None]), -1)
            squares = tf.maximum(squares, 1e-10)
            radial = squares ** (order / 2) * (1 if order % 2 else tf.math.log(squares) / 2)
            return tf.concat([radial, affine(points)], 2)

        count, extra = tf.shape(centres)[1], tf.shape(centres)[2] + 1
        fits = basis(centres) + regularization_weight * tf.eye(count, count + extra, dtype=centres.dtype)
        # The radial weights must hold nothing that the affine part could.
        balance = tf.pad(tf.linalg.matrix_transpose(affine(centres)), [[0, 0], [0, 0], [0, extra]])
        weights = tf.linalg.solve(tf.concat([fits, balance], 1), tf.pad(values, [[0, 0], [0, extra], [0, 0]]))
        return tf.ensure_shape(basis(queries) @ weights, [None, None, values.shape[-1]])


def _pixels(image: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    rows, columns = tf.range(tf.shape(image)[1]), tf.range(tf.shape(image)[2])
    return tf.cast(tf.stack(tf.meshgrid(rows, columns, indexing="ij"), -1), dtype)


def _bilinear(image: tf.Tensor, corners: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Blends the pixel at each corner (y, x) with its neighbours below and to the right."""

    def along_row(row: int) -> tf.Tensor:
        left, right = (tf.gather_nd(image, corners + [row, column], batch_dims=1) for column in (0, 1))
        return left + weights[..., 1:] * (right - left)

    top, bottom = along_row(0), along_row(1)
    return top + weights[..., :1] * (bottom - top)
