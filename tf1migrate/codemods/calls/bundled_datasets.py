"""`learn.datasets.load_dataset`, of whose datasets only MNIST can still be had."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.codemods.calls.constants import constant
from tf1migrate.codemods.rules import SUPPORT_CODE
from tf1migrate.core.imports import SUPPORT, support


@rewrites_call(SUPPORT_CODE, "contrib.learn.datasets.load_dataset")
def load_dataset(call: Call) -> str | None:
    if constant(call.file, call.get("name")) != "mnist":
        return None
    call.drop("name", "size", "test_with_fake_data")  # the last two were for DBpedia
    call.note = f"it comes from {SUPPORT}/input_data.py"
    return f"{support('input_data')}.load_mnist()"
