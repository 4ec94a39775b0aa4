"""What opens and watches a Session: monitored Sessions, Supervisors, their hooks and loaders."""

from __future__ import annotations

import re

from tf1migrate.analysis.points_to.values import NOTHING, Sort, Value, Values, one

MONITORED = Value(Sort.SESSION, None, "monitored")  # hooks see its runs
BUILDER = Value(Sort.SAVER, None, "builder")  # of a SavedModel

MONITORS = ("train.MonitoredTrainingSession", "train.MonitoredSession", "train.SingularMonitoredSession")
OPENERS = ("managed_session", "prepare_or_wait_for_session", "PrepareSession")  # of a Supervisor
HOOKS = tuple(
    f"train.{name}Hook"
    for name in ("CheckpointSaver", "LoggingTensor", "NanTensor", "StepCounter", "StopAtStep", "SummarySaver")
)
LOADER = "contrib.framework.assign_from_checkpoint_fn"
FREEZE = "graph_util.convert_variables_to_constants"
TRAINING_LOOP = "contrib.slim.learning.train"
EVALUATION = "contrib.slim.evaluation.evaluate_once"
EVALUATION_LOOP = "contrib.slim.evaluation.evaluation_loop"
SLIM_LOOPS = {TRAINING_LOOP, EVALUATION, EVALUATION_LOOP}
ARRAY_INPUT = Value(Sort.LIBRARY, "input_fn")  # what `numpy_input_fn` gives

_OF_ESTIMATORS = re.compile(r"tf1_support\.(\w*estimator\w*|tpu_specs|early_stopping)\.")
_RESULTS = {
    **{
        f"tf1_support.estimator_inputs.{kind}_input_fn": frozenset([ARRAY_INPUT])
        for kind in ("numpy", "pandas")
    },
    **dict.fromkeys(MONITORS, frozenset([MONITORED])),
    **dict.fromkeys((*HOOKS, "train.Scaffold", "train.ChiefSessionCreator"), one(Sort.HOOK)),
    "train.Supervisor": one(Sort.SUPERVISOR),
    LOADER: one(Sort.LOADER),
    "saved_model.Builder": frozenset([BUILDER]),
    **dict.fromkeys((*SLIM_LOOPS, FREEZE, "saved_model.simple_save", "io.write_graph"), NOTHING),
}
_ATTRIBUTES = {
    "saver": Sort.SAVER,
    "summary_writer": Sort.WRITER,
    "summary_op": Sort.SINGLE,
    "global_step": Sort.VARIABLE,
}


def result_of(name: str | None) -> Values | None:
    """None for a function that is not one of these."""
    return _RESULTS.get(name or "")


def given_to_init_fn(name: str | None) -> list[Values]:
    return [one(Sort.HOOK)] * (name == "train.Scaffold") + [one(Sort.SESSION)]


def attribute_of(name: str) -> Values:
    return one(_ATTRIBUTES[name]) if name in _ATTRIBUTES else NOTHING


def is_of_an_estimator(name: str | None) -> bool:
    """What these are given is called with no tensor, `model_fn` apart, and they give none."""
    return bool(_OF_ESTIMATORS.match(name or ""))
