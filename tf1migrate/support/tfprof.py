"""Counts of parameters and operations, as in `tf.contrib.tfprof.model_analyzer`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = [
    "FLOAT_OPS_OPTIONS",
    "PRINT_ALL_TIMING_MEMORY",
    "TRAINABLE_VARS_PARAMS_STAT_OPTIONS",
    "print_model_analysis",
]

_Options = tf.compat.v1.profiler.ProfileOptionBuilder

FLOAT_OPS_OPTIONS = _Options.float_operation()
PRINT_ALL_TIMING_MEMORY = _Options.time_and_memory() | {"order_by": "name"}
TRAINABLE_VARS_PARAMS_STAT_OPTIONS = _Options.trainable_variables_parameter()


def print_model_analysis(
    graph: tf.Graph,
    run_meta: Any = None,
    op_log: Any = None,
    tfprof_cmd: str = "scope",
    tfprof_options: dict[str, Any] | None = None,
) -> Any:
    options = TRAINABLE_VARS_PARAMS_STAT_OPTIONS if tfprof_options is None else tfprof_options
    return tf.compat.v1.profiler.profile(graph, run_meta, op_log, tfprof_cmd, options)
