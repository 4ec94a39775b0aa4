"""The native Estimators, for a program that exports its model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import estimator_base, estimator_specs, native_estimators, saved_models, store, variables

__all__ = ["Estimator", "TPUEstimator"]


class Estimator(native_estimators.Estimator):
    def export_saved_model(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        *,
        strip_default_attrs: bool = True,  # they always are, which no reader minds
    ) -> bytes:
        """Returns the new folder, which is named after the time."""
        checkpoint, kept = self._to_export(checkpoint_path), store.Store()
        traces: list[Any] = []

        def serve() -> list[Any]:
            variables.get_or_create_global_step()
            with native_estimators.quiet(bool(traces)):
                receiver = serving_input_receiver_fn()
                mode = estimator_specs.ModeKeys.PREDICT
                spec = self._call_model_fn(receiver.features, None, mode, self.config)
            traces.append((spec.scaffold, receiver.signature_defs(spec)))
            return [spec.predictions, [vars(output) for output in (spec.export_outputs or {}).values()]]

        native_estimators.set_seed(self)
        graph = kept.trace(serve).graph
        scaffold, signature_defs = traces[-1]
        native_estimators.saver_of(scaffold, kept).restore(checkpoint)
        with estimator_base.new_export(export_dir_base, assets_extra) as (draft, folder):
            named = {**kept.locals, **kept.variables}
            saved_models.write(draft, saved_models.save(draft, graph, named, signature_defs), as_text)
        return folder.encode()

    export_savedmodel = export_saved_model


class TPUEstimator(native_estimators.TPUEstimator, Estimator):
    def _to_export(self, checkpoint_path: str | None) -> Any:
        self._batch_size = None
        return super()._to_export(checkpoint_path)
