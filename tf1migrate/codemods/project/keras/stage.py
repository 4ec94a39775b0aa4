"""The stage that keeps the meaning of Keras code. It comes first, so later stages see which Keras runs it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.keras_use import (
    GENERATOR_METHODS,
    KerasUse,
    keras_references,
    keras_use,
    starred_packages,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import V1, names_of
from tf1migrate.analysis.origins import Origins, call_of, given, is_spread, text_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_programs import program_modules, program_origins
from tf1migrate.catalog.moves import Moves, moves
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.keras import arguments, batches, members
from tf1migrate.codemods.project.keras.rules import KERAS
from tf1migrate.codemods.project.moved_names import MovedNames, change, report
from tf1migrate.core.edits import Edit, InsertAfter, Plan, Rename, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, support
from tf1migrate.core.options import Options

# What `from keras.layers import *` brought along, since the old modules had no `__all__`.
_STOWAWAYS = {
    "K": "from {} import backend as K",
    "np": "import numpy as np",
    **{
        name: f"from {{}} import {name}"
        for name in ("activations", "constraints", "initializers", "regularizers")
    },
}
_SPELLED_OUT = "this says what the old arguments and defaults meant"
_COUNTS_OF_SAMPLES = ("samples_per_epoch", "nb_val_samples", "val_samples")


def keep_keras(project: Project, options: Options) -> list[Plan]:
    modules = (module for module in program_modules(project) if module.path in project.writable)
    users = (m for m in modules if keras_use(project, m) != KerasUse() or keras_references(project, m))
    return plans_of_each(project, users, _plans, "tf_keras" if options.target == "latest" else "keras")


def _plans(project: Project, module: Module, package: str) -> Iterator[Plan]:
    use, origins = keras_use(project, module), program_origins(project)
    if use.reads_acc:
        yield from _metric_names(module)
    if use.needs_keras_2:
        yield from _removed_members(origins, module)
    if use.is_standalone:
        yield from _standalone_calls(project, origins, module, use, package)
        yield from members.standalone_members(origins, module)
        yield from batches.batches_as_tuples(origins, module)
        yield from () if use.is_2_3 else members.batch_dots(origins, module)
        yield from MovedNames(project, module, _moves(package), KERAS).plans()
        yield from _stowaways(origins, module, package)
    elif use.has_only_helpers:
        yield from MovedNames(project, module, _moves("tensorflow.keras"), KERAS).plans()
    elif not is_tf1(project, module):  # in a TF1 file the catalogue sees to these
        yield from _optimizer_keywords(project, module, use)


@cache
def _moves(package: str) -> Moves:
    """TF 2.15 has Keras 2 under the old name."""
    table = moves("keras")
    names = {old: new.replace("tf_keras", package) for old, new in table.names.items()}
    calls = {old: [call[0], call[1].replace("tf_keras", package)] for old, call in table.calls.items()}
    return replace(table, names=names, calls=calls)


def _standalone_calls(
    project: Project, origins: Origins, module: Module, use: KerasUse, package: str
) -> Iterator[Plan]:
    for node, name in keras_references(project, module):
        call, word = call_of(node), name.rpartition(".")[2]
        is_standalone = not origins.name(node).startswith("tensorflow")
        if call and is_standalone and (edits := list(arguments.class_edits(call, word, use.is_2_3))):
            yield change(KERAS, module, call, _SPELLED_OUT, *edits)
    for word in ("compile", "fit", *GENERATOR_METHODS):
        for call in filter(None, map(call_of, module.index.attributes.get(word, ()))):
            if origins.callee(call):
                continue
            if edits := list(arguments.method_edits(call, word, package)):
                yield change(KERAS, module, call, _SPELLED_OUT, *edits)
            for keyword in (keyword for keyword in call.keywords if keyword.arg in _COUNTS_OF_SAMPLES):
                message = f"Keras no longer takes {keyword.arg}; give the number of batches as steps"
                yield report(KERAS, Level.BLOCKED, module, keyword, message)


def _stowaways(origins: Origins, module: Module, package: str) -> Iterator[Plan]:
    reads = module.index.reads
    missing = [n for n in _STOWAWAYS if any(not origins.bindings(read) for read, _ in reads.get(n, ()))]
    if missing and starred_packages(module):
        star = next(
            s
            for s in module.index.top.bindings["*"]
            if getattr(parent(s), "module", "") in starred_packages(module)
        )
        lines = "\n".join(_STOWAWAYS[name].format(package) for name in missing)
        message = f"`import *` no longer brings {' and '.join(missing)}"
        yield change(KERAS, module, star, message, InsertAfter(statement_of(star), lines))


def _metric_names(module: Module) -> Iterator[Plan]:
    """TF1 logged "accuracy" as `acc`. A metric now keeps the name that it is given."""
    for call in filter(None, map(call_of, module.index.attributes.get("compile", ()))):
        metrics = given(call, 2, "metrics")
        for name in ast.walk(metrics) if metrics else ():
            if text_of(name) == "accuracy":
                yield change(
                    KERAS, module, name, "the code looks this metric up as acc", Replace(name, '"acc"')
                )


def _removed_members(origins: Origins, module: Module) -> Iterator[Plan]:
    for word in ("predict_classes", "predict_proba", "_keras_shape"):
        for member in module.index.attributes.get(word, ()) if not origins.defines(word) else ():
            if edit := _member_edit(origins, member):
                yield change(KERAS, module, member, f"Keras has removed {word}", edit)


def _member_edit(origins: Origins, member: ast.Attribute) -> Edit | None:
    call, owner = call_of(member), member.value
    if member.attr == "_keras_shape":
        return Replace(member, f"{TF}.keras.backend.int_shape({hole(owner)})")
    if member.attr == "predict_proba":  # scikit-learn's models have it too
        is_of_keras = any(origins.comes_from(owner, package) for package in ("keras", "tensorflow"))
        return Rename(member, "predict") if is_of_keras else None
    if call is None or is_spread(call):
        return None
    rest = [*map(hole, call.args), *(f"{keyword.arg}={hole(keyword.value)}" for keyword in call.keywords)]
    return Replace(call, f"{support('keras_2')}.predict_classes({', '.join([hole(owner), *rest])})")


def _optimizer_keywords(project: Project, module: Module, use: KerasUse) -> Iterator[Plan]:
    for node, name in keras_references(project, module):
        if (names_of(project, module).resolve(node) or "").startswith(V1):
            continue  # its optimizers are still the old ones
        call, word = call_of(node), name.removeprefix("optimizers.")
        keywords = {keyword.arg: keyword for keyword in call.keywords} if call and word != name else {}
        edits: list[Edit] = [Rename(keywords["lr"], "learning_rate")] if "lr" in keywords else []
        if "decay" in keywords and use.needs_keras_2 and "." not in word:
            edits.append(Replace(node, f"{TF}.keras.optimizers.legacy.{word}"))
        if edits and arguments.optimizer_named(word):
            yield change(KERAS, module, node, "today's optimizers take neither lr nor decay", *edits)
