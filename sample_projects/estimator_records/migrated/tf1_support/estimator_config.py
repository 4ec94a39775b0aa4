# Written by tf1migrate. Once edited, this file is never overwritten. Digest: 2e3f9c1c4fa8
"""Where and how often an Estimator saves, as in `tf.estimator.RunConfig`. It describes one process."""

from __future__ import annotations

import copy
import json
import os
from typing import Any

import tensorflow as tf

__all__ = ["LearnRunConfig", "RunConfig"]

_UNSET: Any = object()
_SAVE_INTERVALS = {"save_checkpoints_steps", "save_checkpoints_secs"}


class RunConfig:
    def __init__(
        self,
        model_dir: Any = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET,
        save_checkpoints_secs: float | None = _UNSET,
        session_config: Any = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Any = None,
        *,
        eval_distribute: Any = None,
        session_creation_timeout_secs: int = 7200,
    ) -> None:
        environment = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if sum(map(len, environment.get("cluster", {}).values())) > 1:
            raise NotImplementedError("TF_CONFIG names a cluster, and this Estimator runs in one process")
        if save_checkpoints_steps is _UNSET and save_checkpoints_secs is _UNSET:
            save_checkpoints_secs = 600
        self._model_dir = os.fspath(model_dir) if model_dir else environment.get("model_dir")
        self._tf_random_seed = tf_random_seed
        self._save_summary_steps = save_summary_steps
        self._save_checkpoints_steps = None if save_checkpoints_steps is _UNSET else save_checkpoints_steps
        self._save_checkpoints_secs = None if save_checkpoints_secs is _UNSET else save_checkpoints_secs
        self._session_config = session_config
        self._keep_checkpoint_max = keep_checkpoint_max
        self._keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self._log_step_count_steps = log_step_count_steps
        self._train_distribute = train_distribute
        self._eval_distribute = eval_distribute
        self._device_fn = device_fn
        self._session_creation_timeout_secs = session_creation_timeout_secs
        self._master = self._evaluation_master = ""
        self._cluster_spec = tf.train.ClusterSpec({})
        self._task_type = environment.get("task", {}).get("type", "worker")
        self._task_id = self._global_id_in_cluster = self._num_ps_replicas = 0
        self._num_worker_replicas = 1
        self._is_chief = True
        self._check()

    def __getattr__(self, name: str) -> Any:
        """Settings are stored with an underscore, since TF1 programs change them under those names."""
        if f"_{name}" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no setting {name!r}")
        return vars(self)[f"_{name}"]

    def replace(self, **changes: Any) -> Any:
        """Returns a copy with these settings. One interval between checkpoints takes the other's place."""
        if any(changes.get(name) is not None for name in _SAVE_INTERVALS):
            changes = {**dict.fromkeys(_SAVE_INTERVALS), **changes}
        changed = copy.copy(self)
        for name, value in changes.items():
            if f"_{name}" not in vars(self):
                raise ValueError(f"{type(self).__name__} has no setting {name!r}")
            setattr(changed, f"_{name}", os.fspath(value) if isinstance(value, os.PathLike) else value)
        changed._check()
        return changed

    def _check(self) -> None:
        if self._save_checkpoints_steps is not None and self._save_checkpoints_secs is not None:
            raise ValueError("give save_checkpoints_steps or save_checkpoints_secs, not both")


class LearnRunConfig(RunConfig):
    """`tf.contrib.learn.RunConfig`."""

    def __init__(
        self,
        master: str | None = None,
        *,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_secs: float | None = _UNSET,
        save_checkpoints_steps: int | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        evaluation_master: str | None = "",
        model_dir: Any = None,
        session_config: Any = None,
    ) -> None:
        super().__init__(
            model_dir,
            tf_random_seed,
            save_summary_steps,
            _UNSET if save_checkpoints_steps is None else save_checkpoints_steps,
            save_checkpoints_secs,
            session_config,
            keep_checkpoint_max,
            keep_checkpoint_every_n_hours,
            log_step_count_steps,
        )
        self._master, self._evaluation_master = master or "", evaluation_master or ""
