"""Contrib's ways to spread an Estimator over devices, each reduced to what it does with one device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

__all__ = ["MirroredStrategy", "TowerOptimizer", "replicate_model_fn"]


def MirroredStrategy(
    devices: Sequence[str] | None = None,
    num_gpus: int | None = None,
    num_gpus_per_worker: int | None = None,
    cross_device_ops: Any = None,
    auto_shard_dataset: bool = False,
    cross_tower_ops: Any = None,
) -> Any:
    """A strategy on the first of the devices."""
    has_gpu = 0 not in (num_gpus, num_gpus_per_worker) and tf.config.list_physical_devices("GPU")
    default = "/gpu:0" if has_gpu else "/cpu:0"
    return tf.distribute.OneDeviceStrategy(devices[0] if devices else default)


def replicate_model_fn(
    model_fn: Callable[..., Any], loss_reduction: str | None = None, devices: Sequence[str] | None = None
) -> Callable[..., Any]:
    """One tower takes the whole batch, so there are no losses to combine."""
    return model_fn


def TowerOptimizer(optimizer_or_optimizer_fn: Any) -> Any:
    given = optimizer_or_optimizer_fn
    return given() if callable(given) else given
