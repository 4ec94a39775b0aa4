"""What an Estimator does alike whether it builds a graph or traces a function."""

from __future__ import annotations

import copy
import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf

from . import estimator_config, estimator_specs

_Spec = estimator_specs.EstimatorSpec
_log = tf.get_logger()


class Estimator:
    def __init__(
        self, model_fn: Callable[..., Any], model_dir: Any, config: Any, params: Any, warm_start_from: Any
    ) -> None:
        self._warm_start_settings = _warm_start_settings(warm_start_from)
        self._model_fn = model_fn
        self._config = _with_folder(config or estimator_config.RunConfig(), model_dir)
        self._model_dir: str = self._config.model_dir
        self._params = copy.deepcopy(params or {})
        if self._config.train_distribute or self._config.eval_distribute:
            _log.warning("The distribution strategy is not used: each step takes one batch, on one device.")

    @property
    def model_dir(self) -> str:
        return self._model_dir

    @property
    def config(self) -> Any:
        return copy.copy(self._config)

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Callable[..., _Spec]:
        return self._call_model_fn

    def eval_dir(self, name: str | None = None) -> str:
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> Any:
        return tf.train.latest_checkpoint(self._model_dir)

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in tf.train.list_variables(self._model_dir)]

    def get_variable_value(self, name: str) -> Any:
        return tf.train.load_variable(self._model_dir, name)

    def _has_reached(self, steps: int | None, max_steps: int | None) -> bool:
        check_positive(steps=steps, max_steps=max_steps)
        if steps and max_steps:
            raise ValueError("give steps or max_steps, not both")
        if max_steps and self.latest_checkpoint() and self.get_variable_value("global_step") >= max_steps:
            _log.info("Not training, since the checkpoint has reached max_steps.")
            return True
        return False

    def _to_export(self, checkpoint_path: str | None) -> Any:
        checkpoint = checkpoint_path or self.latest_checkpoint()
        if not checkpoint and self._warm_start_settings:
            start = self._warm_start_settings.ckpt_to_initialize_from
            checkpoint = tf.train.latest_checkpoint(start) if tf.io.gfile.isdir(start) else start
        if not checkpoint:
            raise ValueError(f"there is no checkpoint to export in {self._model_dir}")
        return checkpoint

    def _model_of(self, batch: Any, mode: str) -> _Spec:
        if not isinstance(batch, (list, tuple)):
            batch = batch, None
        if len(batch) != 2:
            raise ValueError("input_fn must give features, or a pair of features and labels")
        labels = None if mode == estimator_specs.ModeKeys.PREDICT else batch[1]
        spec = self._call_model_fn(batch[0], labels, mode, self.config)
        if mode == estimator_specs.ModeKeys.TRAIN and spec.train_op is None:
            raise ValueError("an EstimatorSpec for training needs a train_op")
        return spec

    def _call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Any:
        return estimator_specs.call_with_declared(input_fn, mode=mode, params=self.params, config=self.config)

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: Any) -> _Spec:
        if labels is not None and "labels" not in estimator_specs.fn_args(self._model_fn):
            raise ValueError("input_fn gives labels, and model_fn takes none")
        spec = self._run_model_fn(features=features, labels=labels, mode=mode, config=config)
        if not isinstance(spec, estimator_specs.EstimatorSpec):
            raise ValueError(f"model_fn must return an EstimatorSpec, not {type(spec).__name__}")
        return spec

    def _run_model_fn(self, **arguments: Any) -> Any:
        return estimator_specs.call_with_declared(self._model_fn, params=self.params, **arguments)


def _with_folder(config: estimator_config.RunConfig, model_dir: Any) -> Any:
    model_dir = model_dir and os.fspath(model_dir)
    if model_dir and config.model_dir not in (None, model_dir):
        raise ValueError(f"model_dir is {model_dir!r}, and the RunConfig's is {config.model_dir!r}")
    model_dir = model_dir or config.model_dir
    if not model_dir:
        model_dir = tempfile.mkdtemp()
        _log.warning("No model_dir is given, so the model goes to %s", model_dir)
    return config.replace(model_dir=model_dir)


def _warm_start_settings(source: Any) -> estimator_specs.WarmStartSettings | None:
    """`source` may also be a checkpoint, its folder, or a SavedModel."""
    if source is None or isinstance(source, estimator_specs.WarmStartSettings):
        return source
    path = os.fsdecode(source)
    saved_model = os.path.join(path, "variables", "variables")
    is_saved_model = tf.io.gfile.exists(f"{saved_model}.index")
    return estimator_specs.WarmStartSettings(saved_model if is_saved_model else path)


@contextmanager
def new_export(base: Any, extra_assets: dict[str, str] | None) -> Iterator[tuple[str, str]]:
    """Gives a folder to fill, and the name that it gets once it is complete: a server may be watching."""
    base = os.fsdecode(base)
    while tf.io.gfile.exists(folder := os.path.join(base, str(int(time.time())))):
        time.sleep(0.2)
    draft = os.path.join(base, f"temp-{os.path.basename(folder)}")
    yield draft, folder
    for name, source in (extra_assets or {}).items():
        target = os.path.join(draft, "assets.extra", name)
        tf.io.gfile.makedirs(os.path.dirname(target))
        tf.io.gfile.copy(source, target)
    tf.io.gfile.rename(draft, folder)


def check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} must be above 0, and is {count}")


def check_metric_names(spec: _Spec) -> None:
    if reserved := {"loss", "global_step"} & spec.eval_metric_ops.keys():
        raise ValueError(f"the Estimator reports {sorted(reserved)} itself; rename that metric")


def selected(predictions: Any, keys: Collection[str] | None) -> Any:
    if not keys:
        return predictions
    if not isinstance(predictions, dict) or not any(key in keys for key in predictions):
        raise ValueError(f"the predictions have none of the keys {keys}")
    return {key: value for key, value in predictions.items() if key in keys}


def examples(batch: Any) -> Iterable[Any]:
    if not isinstance(batch, dict):
        return list(batch)
    if len({len(column) for column in batch.values()}) > 1:
        raise ValueError("the predictions differ in batch size; pass yield_single_examples=False")
    return [dict(zip(batch, row)) for row in zip(*batch.values())]
