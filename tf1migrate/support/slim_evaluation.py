"""Slim's evaluation of checkpoints, over steps."""

from __future__ import annotations

import contextlib
import itertools
from typing import Any, Callable

import tensorflow as tf

from . import monitors, savers, steps, summary_files, variables
from .monitors import DEFAULT

__all__ = ["evaluate_once", "evaluation_loop"]


def evaluate_once(
    checkpoint_path: str,
    logdir: Any,
    num_evals: float | None = 1,
    *,
    eval_op: Any = None,
    final_op: Any = None,
    summary_op: Any = DEFAULT,
    variables_to_restore: Any = None,
) -> Any:
    """Calls `eval_op` up to `num_evals` times, writes the summaries, and returns what `final_op` gives."""
    return _evaluator(logdir, num_evals, eval_op, final_op, summary_op, variables_to_restore)(checkpoint_path)


def evaluation_loop(
    checkpoint_dir: str,
    logdir: Any,
    num_evals: float | None = 1,
    *,
    eval_op: Any = None,
    final_op: Any = None,
    summary_op: Any = DEFAULT,
    variables_to_restore: Any = None,
    eval_interval_secs: float = 60,
    max_number_of_evaluations: int | None = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Any:
    """The same for each new checkpoint. Returns the last result."""
    evaluate = _evaluator(logdir, num_evals, eval_op, final_op, summary_op, variables_to_restore)
    paths, result = (
        tf.train.checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn),
        None,
    )
    for count, path in enumerate(paths, 1):
        result = evaluate(path)
        if max_number_of_evaluations is not None and count >= max_number_of_evaluations:
            break
    return result


def _evaluator(
    logdir: Any, num_evals: float | None, eval_op: Any, final_op: Any, summary_op: Any, restored: Any
) -> Callable[[str], Any]:
    summary_op = monitors.all_summaries() if summary_op is DEFAULT else summary_op
    if summary_op is not None and variables.get_global_step() is None:
        steps.define(variables.create_global_step)
    scaffold = monitors.Scaffold(
        saver=monitors.default_saver() if restored is None else savers.Saver(restored)
    )
    writer = None if summary_op is None else summary_files.FileWriter(logdir)

    def evaluate(path: str) -> Any:
        monitors.Start(scaffold, checkpoint_filename_with_path=path)()
        with contextlib.suppress(tf.errors.OutOfRangeError):
            for count in itertools.count(1) if eval_op is not None else ():
                steps.together(eval_op)()
                if num_evals is not None and count >= num_evals:
                    break
        if writer:
            writer.add_summary(*steps.together([summary_op, variables.get_global_step()])())
            writer.flush()
        return None if final_op is None else steps.together(final_op)()

    return evaluate
