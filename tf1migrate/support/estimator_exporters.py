"""Which of its evaluated checkpoints `train_and_evaluate` exports."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import eval_events

__all__ = ["BestExporter", "Exporter", "FinalExporter", "LatestExporter"]


class Exporter:
    @property
    def name(self) -> str:
        """The exports go to `model_dir/export/NAME`."""
        raise NotImplementedError

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str,
        eval_result: dict[str, Any],
        is_the_final_export: bool,
    ) -> Any:
        raise NotImplementedError


class LatestExporter(Exporter):
    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any] | None,
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep must be None or above 0, and is {exports_to_keep}")
        self._name = name
        self._receiver_fn, self._assets_extra, self._as_text = (
            serving_input_receiver_fn,
            assets_extra,
            as_text,
        )
        self._exports_to_keep = exports_to_keep

    @property
    def name(self) -> str:
        return self._name

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str,
        eval_result: dict[str, Any],
        is_the_final_export: bool,
    ) -> Any:
        if not self._is_due(estimator, eval_result, is_the_final_export):
            return None
        folder = estimator.export_saved_model(
            export_path, self._receiver_fn, self._assets_extra, self._as_text, checkpoint_path
        )
        if self._exports_to_keep:
            base = os.fsdecode(export_path)
            times = sorted(name for name in tf.io.gfile.listdir(base) if re.fullmatch(r"\d{10}/?", name))
            for name in times[: -self._exports_to_keep]:
                tf.io.gfile.rmtree(os.path.join(base, name))
        return folder

    def _is_due(self, estimator: Any, metrics: dict[str, Any], is_final: bool) -> bool:
        return True


class FinalExporter(LatestExporter):
    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep=None)

    def _is_due(self, estimator: Any, metrics: dict[str, Any], is_final: bool) -> bool:
        return is_final


def _has_lower_loss(best_eval_result: dict[str, Any], current_eval_result: dict[str, Any]) -> bool:
    return bool(current_eval_result["loss"] < best_eval_result["loss"])


class BestExporter(LatestExporter):
    """As in TF 1.15, the first evaluation is already in the event files, so it does not beat itself."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Callable[[], Any] | None = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_lower_loss,
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._event_file_pattern, self._compare_fn = event_file_pattern, compare_fn
        self._model_dir: str | None = None
        self._best_eval_result: dict[str, Any] | None = None

    def _is_due(self, estimator: Any, metrics: dict[str, Any], is_final: bool) -> bool:
        if self._event_file_pattern and self._model_dir != estimator.model_dir:
            self._model_dir, self._best_eval_result = estimator.model_dir, None
            pattern = os.path.join(estimator.model_dir, self._event_file_pattern)
            for _, earlier in eval_events.read_metrics(pattern):
                self._keep_if_best(earlier)
        return self._keep_if_best(metrics)

    def _keep_if_best(self, metrics: dict[str, Any]) -> bool:
        best = self._best_eval_result
        is_best = best is None or self._compare_fn(best_eval_result=best, current_eval_result=metrics)
        if is_best:
            self._best_eval_result = metrics
        return is_best
