# Written by tf1migrate. Once edited, this file is never overwritten. Digest: 8e1e8deb1824
"""What a `model_fn` is given and returns, as in `tf.estimator`."""

from __future__ import annotations

import functools
import inspect
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

__all__ = ["EstimatorSpec", "LearnModeKeys", "ModeKeys", "WarmStartSettings", "fn_args"]


class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


class LearnModeKeys:
    """The same modes, under the names of `tf.contrib.learn`."""

    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"


class WarmStartSettings(NamedTuple):
    ckpt_to_initialize_from: str
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: dict[str, Any] | None = None
    var_name_to_prev_var_name: dict[str, str] | None = None


_SpecFields = namedtuple(
    "_SpecFields",
    "mode predictions loss train_op eval_metric_ops export_outputs training_chief_hooks training_hooks "
    "scaffold evaluation_hooks prediction_hooks",
)


class EstimatorSpec(_SpecFields):
    def __new__(
        cls,
        mode: str,
        predictions: Any = None,
        loss: tf.Tensor = None,
        train_op: Any = None,
        eval_metric_ops: dict[str, Any] | None = None,
        export_outputs: dict[str, Any] | None = None,
        training_chief_hooks: Iterable[Any] | None = None,
        training_hooks: Iterable[Any] | None = None,
        scaffold: Any = None,
        evaluation_hooks: Iterable[Any] | None = None,
        prediction_hooks: Iterable[Any] | None = None,
    ) -> EstimatorSpec:
        if loss is None and mode in (ModeKeys.TRAIN, ModeKeys.EVAL):
            raise ValueError(f"an EstimatorSpec for mode {mode!r} needs a loss")
        if predictions is None and mode == ModeKeys.PREDICT:
            raise ValueError(f"an EstimatorSpec for mode {mode!r} needs predictions")
        if loss is not None and loss.shape.rank != 0:
            loss = tf.reshape(loss, [])
        return super().__new__(
            cls,
            mode,
            {} if predictions is None else predictions,
            loss,
            train_op,
            eval_metric_ops or {},
            export_outputs,
            tuple(training_chief_hooks or ()),
            tuple(training_hooks or ()),
            scaffold,
            tuple(evaluation_hooks or ()),
            tuple(prediction_hooks or ()),
        )


def fn_args(fn: Callable[..., Any]) -> tuple[str, ...]:
    """The names of the positional parameters that are not yet bound."""
    if isinstance(fn, functools.partial):
        return tuple(name for name in fn_args(fn.func)[len(fn.args) :] if name not in fn.keywords)
    if hasattr(fn, "decorated_target"):  # a function that TensorFlow has wrapped
        return fn_args(fn.decorated_target)
    names = inspect.getfullargspec(fn).args
    return tuple(names if inspect.isfunction(fn) else names[1:])


def call_with_declared(fn: Callable[..., Any], **offered: Any) -> Any:
    """Calls `fn` with those of the offered arguments that it declares."""
    declared = fn_args(fn)
    return fn(**{name: value for name, value in offered.items() if name in declared})
