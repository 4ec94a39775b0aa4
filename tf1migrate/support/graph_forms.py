"""For a script that stays in graph mode: the model that it shares gets TF1's iterators and savers back."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import initialization, iterators, savers, summary_files

__all__ = ["apply"]


def apply() -> None:
    v1 = tf.compat.v1
    forms = {
        initialization: {
            "global_variables_initializer": v1.global_variables_initializer,
            "local_variables_initializer": v1.local_variables_initializer,
            "tables_initializer": v1.tables_initializer,
            "variables_initializer": v1.variables_initializer,
        },
        iterators: {
            "Iterator": _from_spec,
            "from_string_handle": v1.data.Iterator.from_string_handle,
            "from_structure": v1.data.Iterator.from_structure,
            "initializable": v1.data.make_initializable_iterator,
            "one_shot": v1.data.make_one_shot_iterator,
        },
        savers: {"Saver": v1.train.Saver},
        summary_files: {
            "FileWriter": v1.summary.FileWriter,
            "Summary": v1.Summary,
            "events_in": v1.train.summary_iterator,
        },
    }
    for module, members in forms.items():
        vars(module).update(members)


def _from_spec(element_spec: Any) -> Any:
    dtypes = tf.nest.map_structure(lambda spec: spec.dtype, element_spec)
    shapes = tf.nest.map_structure(lambda spec: spec.shape, element_spec)
    return tf.compat.v1.data.Iterator.from_structure(dtypes, shapes)
