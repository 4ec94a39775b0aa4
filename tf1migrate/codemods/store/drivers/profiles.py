"""A run that collects metadata becomes a step under `tf.profiler`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word, given, taker_of
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import support

_PROFILED = (
    "this step is now profiled by tf.profiler: see TensorBoard's Profile page, and not its Graphs page. "
    "The first profile of a step includes its tracing"
)


def profiled(draft: Draft, run: ast.Call, step: str) -> str:
    """The code that takes the run's inputs."""
    settings = [given(run, 2, "options"), given(run, 3, "run_metadata")]
    if not all(settings):
        return step
    draft.reviews.append((run, _PROFILED, "profile"))
    return f"{support('profiles')}.profiled({step}, {', '.join(map(hole, filter(None, settings)))})"


def check_profiles(draft: Draft) -> None:
    for node in (node for node in draft.roles.nodes if isinstance(node, ast.Attribute)):
        if Sort.PROFILE not in draft.facts.sorts(node.value) or node.attr == "trace_level":
            continue
        user = taker_of(node)
        if node.attr != "step_stats" or called_word(user) != "Timeline":
            draft.refuse(Obstacle.SESSION_SETUP, node, f"`.{node.attr}` is something that only a Session has")
