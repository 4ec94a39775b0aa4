"""Compare two training runs, whose random draws differ: that they take steps, and what they save."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from tf1migrate.report.words import count
from tf1migrate.verify.behaviour import Behaviour
from tf1migrate.verify.outcome import Difference
from tf1migrate.verify.result_differences import compare_outlines
from tf1migrate.verify.results import Content
from tf1migrate.verify.times import without_dates

CAVEAT = (
    "that is all this shows: training draws other random numbers on TF2, so no value was compared."
    " To compare values, give this command to --prepare and an evaluation to --run"
)


def checkpoints(behaviour: Behaviour) -> dict[str, Content]:
    """The last of each series, such as `best/model-N`: which steps are saved can depend on the draws."""
    found = {}
    for name in sorted(behaviour.files, key=lambda name: [int(step) for step in re.findall(r"\d+", name)]):
        if behaviour.files[name].kind == "checkpoint":
            prefix = without_dates(name.removesuffix(".index"), [behaviour.started])
            found[re.sub(r"\d+(\.\d+)?", "N", prefix)] = behaviour.files[name]
    return found


def outline(behaviour: Behaviour) -> Behaviour:
    """Only what `compare_training` needs."""
    files = {
        name: Content(
            content.kind, arrays={key: {**one, "data": None} for key, one in content.arrays.items()}
        )
        for name, content in behaviour.files.items()
        if content.kind == "checkpoint"
    }
    return replace(behaviour, printed="", logged="", records={}, files=files)


def flaw(behaviour: Behaviour) -> str | None:
    if not behaviour.losses:
        return "takes no step"
    for step, loss in enumerate(behaviour.losses, 1):
        if not math.isfinite(loss):
            return f"has a loss of {loss} at step {step}"
    return None


def compare_training(original: Behaviour, migrated: Behaviour) -> Difference | None:
    if found := flaw(migrated):
        return Difference(
            "training", f"takes {count(len(original.losses), 'step')} with finite losses", found
        )
    old, new = checkpoints(original), checkpoints(migrated)
    for name in sorted({*old, *new}):
        if name not in old or name not in new:
            had, has = ("written" if name in side else "not written" for side in (old, new))
            return Difference("file", had, has, file=name)
        if difference := compare_outlines(old[name], new[name]):
            return replace(difference, file=name)
        for variable, array in old[name].arrays.items():
            if array["finite"] and not new[name].arrays[variable]["finite"]:
                return Difference("value", "finite", "NaN or infinite", file=name, component=variable)
    return None


def extent(original: Behaviour, migrated: Behaviour) -> str:
    steps = f"{count(len(original.losses), 'step')} on each side"
    if len(original.losses) != len(migrated.losses):
        steps = f"{count(len(original.losses), 'step')} in the original and {len(migrated.losses):,} migrated"
    saved = ", ".join(
        f"{name} ({count(len(one.arrays), 'variable')})" for name, one in checkpoints(original).items()
    )
    return f"training: {steps}, with finite losses" + (
        f"; the same names and shapes in {saved}" if saved else ""
    )
