"""The rule of this package."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

INPUT_FUNCTION = Rule(
    "input-function",
    "A function that returns get_next(), or an iterator, returns its dataset; its callers change with it.",
    "In TF2 the code that loops over the data makes the iterator. Stateless operations after get_next() "
    "become a map. An Estimator takes the dataset as it is.",
    before="def batches():\n    return dataset.make_one_shot_iterator().get_next()",
    after="def batches():\n    return dataset",
    recipe="Change the callers that are outside this project to loop over the dataset.",
)
