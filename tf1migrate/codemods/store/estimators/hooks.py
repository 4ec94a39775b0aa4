"""Which of TensorFlow's own hooks an Estimator can keep outside graph mode."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import given, is_spread, text_of
from tf1migrate.analysis.points_to.values import ANY, KEYS, TENSORS, Sort, Value
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.tensor_names import given_names, is_kept

_REFUSED = {  # the parameters that ask for more than the values of a step
    "train.LoggingTensorHook": (3, "at_end"),
    "train.SummarySaverHook": (4, "scaffold"),
}


def check_hooks(draft: Draft) -> None:
    for call in draft.roles.calls_of("train.CheckpointSaverHook"):
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, call, "outside graph mode only the RunConfig sets checkpoints")
    for name, (position, parameter) in _REFUSED.items():
        for call in draft.roles.calls_of(name):
            value = given(call, position, parameter)
            if is_spread(call) or value and ast.unparse(value) not in ("False", "None"):
                reason = f"an Estimator's hook outside graph mode does not take `{parameter}`"
                draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, reason)
    named = given_names(draft)
    for call in draft.roles.calls_of("train.LoggingTensorHook"):
        boxes = draft.facts.values[given(call, 0, "tensors") or call]
        if not boxes or not all(_can_be_found(draft, box, named) for box in boxes):
            reason = "outside graph mode this needs a dict of tensors, or names that `tf.identity` gives"
            draft.refuse(Obstacle.FETCHES, call, reason)


def _can_be_found(draft: Draft, box: Value, named: set[str]) -> bool:
    fields = draft.facts.heap[box]
    held = {item.sort for key, items in fields.items() if key is not KEYS for item in items}
    if box.sort is Sort.DICT and held and held <= {*TENSORS, Sort.VARIABLE}:
        return True
    if isinstance(box.at, ast.Dict) and draft.facts.key_sites[box] == set(box.at.keys):
        items = box.at.values
    elif isinstance(box.at, ast.List | ast.Tuple) and ANY not in fields:
        items = box.at.elts
    else:
        return False
    return all(is_kept(text_of(item), named) for item in items)
