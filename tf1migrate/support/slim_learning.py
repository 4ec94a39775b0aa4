"""Slim's training loop, over a step that trains and gives the loss."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Callable

import tensorflow as tf

from . import steps, store, supervisors, variables
from .monitors import DEFAULT

__all__ = ["train"]

_log = tf.get_logger()


def train(
    train_op: Any,
    logdir: Any,
    *,
    log_every_n_steps: int = 1,
    variables_in: store.Store | None = None,
    global_step: tf.Variable | None = None,
    number_of_steps: int | None = None,
    init_op: Any = None,
    local_init_op: Any = DEFAULT,
    init_fn: Callable[[], Any] | None = None,
    summary_op: Any = DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: Any = DEFAULT,
    saver: Any = None,
    save_interval_secs: float = 600,
) -> Any:
    """Goes on from `logdir` until `number_of_steps` or the end of the data. Returns the last loss."""
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError("number_of_steps must be positive, or None")
    with variables_in or store.default():
        if global_step is None and (global_step := variables.get_global_step()) is None:
            global_step = steps.define(variables.create_global_step)
        supervisor = supervisors.Supervisor(
            logdir=logdir,
            init_op=init_op,
            init_fn=init_fn,
            local_init_op=local_init_op,
            summary_op=summary_op,
            summary_writer=summary_writer,
            saver=saver or DEFAULT,
            global_step=global_step,
            save_summaries_secs=save_summaries_secs,
            save_model_secs=save_interval_secs,
        )
    loss = None
    with supervisor.managed():
        with contextlib.suppress(tf.errors.OutOfRangeError):
            while not supervisor.should_stop():
                start = time.time()
                loss, step = steps.together([train_op, global_step])()
                if log_every_n_steps > 0 and step % log_every_n_steps == 0:
                    _log.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, time.time() - start)
                if number_of_steps and step >= number_of_steps:
                    break
        if logdir:
            _log.info("Finished training! Saving model to disk.")
            supervisor.saver.save(supervisor.save_path, global_step)
    return loss
