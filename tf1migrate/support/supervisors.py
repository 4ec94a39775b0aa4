"""Starts a model from its folder or afresh, and writes checkpoints and summaries there on a timer.

The timers are looked at after each step, where TF1 had threads.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import tensorflow as tf

from . import monitors, run_hooks, steps, store, summary_files, variables
from .monitors import DEFAULT

__all__ = ["Supervisor"]


class Supervisor:
    is_chief = True

    def __init__(
        self,
        variables_in: store.Store | None = None,
        *,
        logdir: Any = None,
        init_op: Any = None,
        init_fn: Callable[[], Any] | None = None,
        local_init_op: Any = DEFAULT,
        summary_op: Any = DEFAULT,
        summary_writer: Any = DEFAULT,
        saver: Any = DEFAULT,
        global_step: Any = DEFAULT,
        save_summaries_secs: float | None = 120,
        save_model_secs: float | None = 600,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
    ) -> None:
        self._store = variables_in or store.default()
        with self._store:
            self.saver: Any = monitors.default_saver() if saver is DEFAULT else saver
            self.summary_op = monitors.all_summaries() if summary_op is DEFAULT else summary_op
            self.global_step = _default_step() if global_step is DEFAULT else global_step
        if summary_writer is DEFAULT:
            summary_writer = summary_files.FileWriter(logdir) if logdir else None
        self.summary_writer = summary_writer
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self.coord = tf.train.Coordinator()
        scaffold = monitors.Scaffold(
            init_op=init_op,
            init_fn=lambda _: init_fn and init_fn(),
            local_init_op=None if local_init_op is DEFAULT else [local_init_op],
            saver=self.saver,
        )
        self._start = monitors.Start(scaffold, checkpoint_dir=logdir)
        self._logdir, self._grace = logdir, stop_grace_secs
        self._timers: list[_Timer] = []
        self._lock = threading.Lock()

    def start(self, *, start_standard_services: bool = True) -> None:
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        with self._store:
            self._start()
        if self._logdir:
            tf.io.gfile.makedirs(os.fspath(self._logdir))
        if start_standard_services:
            self.start_standard_services()

    def start_standard_services(self) -> None:
        if not self._logdir:
            return
        self._timers = (
            [_Timer(self.save_model_secs, self._save)] if self.saver and self.save_model_secs else []
        )
        self._run_timers()
        if self.save_summaries_secs and self.summary_writer:
            self._counted = time.time(), self._step()
            self._timers.append(_Timer(self.save_summaries_secs, self._summarize))
        self._store.model.around_step = self._around_step

    @contextlib.contextmanager
    def managed(
        self, *, start_standard_services: bool = True, close_summary_writer: bool = True
    ) -> Iterator[None]:
        """The end of the data ends the block without an error."""
        try:
            self.start(start_standard_services=start_standard_services)
            yield
        except Exception as error:
            self.request_stop(error)
        finally:
            self.stop(close_summary_writer=close_summary_writer)

    def stop(
        self,
        threads: Iterable[threading.Thread] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Raises the error that a stop was requested with, if any."""
        if self._store.model:
            self._store.model.around_step = None
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._grace, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.close()

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return bool(self.coord.should_stop())

    def stop_on_exception(self) -> Any:
        return self.coord.stop_on_exception()

    def summary_computed(self, summary: Any, global_step: Any = None) -> None:
        if not self.summary_writer:
            raise RuntimeError("there is no writer for this summary")
        self.summary_writer.add_summary(summary, self.global_step if global_step is None else global_step)

    def _around_step(self, wanted: Any, compute: Callable[[Any], Any]) -> Any:
        before = self._store.model.steps_computed
        results = compute(wanted)
        if self._store.model.steps_computed > before:  # it did not just initialize what a summary may need
            self._run_timers()
        return results

    def _run_timers(self) -> None:
        with self._lock, self.coord.stop_on_exception():
            for timer in self._timers if not self.should_stop() else ():
                timer.run_if_due()

    def _step(self) -> int:
        return 0 if self.global_step is None else int(self.global_step)

    def _save(self) -> None:
        tf.get_logger().info("Saving checkpoint to path %s", self.save_path)
        self.saver.save(self.save_path, self.global_step)

    def _summarize(self) -> None:
        if self.summary_op is not None:
            self.summary_computed(steps.unwatched(self.summary_op))
        (then, first), (now, last) = self._counted, (time.time(), self._step())
        if self.global_step is not None and now > then:
            run_hooks.report_speed(self.global_step, (last - first) / (now - then), self.summary_writer)
        self._counted = now, last


class _Timer:
    def __init__(self, secs: float, action: Callable[[], None]) -> None:
        self._secs, self._action, self._due = secs, action, time.time()

    def run_if_due(self) -> None:
        if (now := time.time()) >= self._due:
            self._due += self._secs * (1 + (now - self._due) // self._secs)
            self._action()


def _default_step() -> tf.Variable | None:
    found = variables.get_global_step()
    return found if found is not None and found.dtype.is_integer else None
