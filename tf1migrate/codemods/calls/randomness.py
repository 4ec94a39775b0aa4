"""Keras takes its random numbers in another way than TF1 did."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.keras_use import keras_use
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, is_none, last_word, taker_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, function_of, parent
from tf1migrate.analysis.tf_references import classify
from tf1migrate.codemods.calls.call import plan_edits, plan_name
from tf1migrate.codemods.calls.constants import mentions
from tf1migrate.codemods.calls.dispatch import handler_of
from tf1migrate.codemods.calls.use import File, Use, rewrites, scans_file
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.codemods.rules import RANDOM_SEED
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, support
from tf1migrate.core.rules import Rule

SHARED_INITIALIZER = Rule(
    "shared-initializer",
    "A Keras initializer that several variables share draws again for each.",
    "It now gives the same values at every call, so that layers of one shape would start equal.",
    before="init = tf.keras.initializers.RandomNormal(stddev=0.02)",
    after="init = seeds.unshared(tf.keras.initializers.RandomNormal(stddev=0.02))",
)

UNSHARED = f"{support('seeds')}.unshared"
_DRAWING = re.compile(
    r"(?i)(tensorflow\.(compat\.v1\.)?|tf_)?keras\.initializers\.(\w*(normal|uniform)|orthogonal|variancescaling)"
)
_MAKES_ONE_VARIABLE = re.compile(r"[A-Z]\w+|add_weight|add_variable|get_variable|dense|conv[123]d\w*")
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


@scans_file
def shared_initializers(file: File) -> list[Plan]:
    is_old = file.is_tf1 or keras_use(file.names.project, file.module).is_standalone
    if not is_old or not uses_name(file.module, "initializers"):
        return []
    plans = []
    for node, _, name in file.names.references("tensorflow", "keras", "tf_keras"):
        call = call_of(node)
        if not call or not _DRAWING.fullmatch(name) or _has_seed(call) or is_for_one_variable(file, call):
            continue
        if not (name.startswith("tensorflow") and handler_of(classify(name))):
            edit = Replace(call, f"{UNSHARED}({hole(call)})")
            message = "this initializer now draws again for each variable, as it did in TF1"
            plans.append(plan_edits(SHARED_INITIALIZER, file, call, [edit], message))
    return plans


def _has_seed(call: ast.Call) -> bool:
    """With a seed of its own, it repeated its values in TF1 too."""
    return any(keyword.arg == "seed" and not is_none(keyword.value) for keyword in call.keywords)


def is_for_one_variable(file: File, initializer: ast.expr) -> bool:
    above = parent(initializer)
    if isinstance(above, ast.Assign) and all(isinstance(target, ast.Name) for target in above.targets):
        reads = [read for target in above.targets for read in mentions(file, target)]
        if len(reads) != 1 or function_of(reads[0]) is not function_of(above) or initializer in reads:
            return False
        loops = {node for node in ancestors(reads[0]) if isinstance(node, _LOOPS)} - set(ancestors(above))
        return (
            not loops and not isinstance(parent(reads[0]), ast.Assign) and is_for_one_variable(file, reads[0])
        )
    user = last_word(getattr(taker_of(initializer), "func", None))
    if call_of(initializer) or user == "unshared":
        return True
    is_library = bool(file.names.resolve(getattr(parent(above or initializer), "func", initializer)))
    is_method = user.startswith("add_")
    return (
        isinstance(above, ast.keyword)
        and bool(_MAKES_ONE_VARIABLE.fullmatch(user))
        and (is_library or is_method)
    )


@rewrites("set_random_seed")
def global_seed(use: Use) -> Plan | None:
    """Keras takes its seeds from Python's `random`, which a project may seed itself, or need unseeded."""
    project = use.file.names.project
    if use.call is None or not project.fact(_makes_keras_layers, lambda: _makes_keras_layers(project)):
        return None
    functions = project.fact(_of_python_random, lambda: _of_python_random(project))
    if "seed" in functions:
        return None
    if not functions and use.file.options.adds_files:
        return plan_name(RANDOM_SEED, use, f"{support('seeds')}.set_random_seed")
    plan = plan_name(RANDOM_SEED, use, f"{TF}.random.set_seed")
    message = "Keras now takes its seeds from Python's `random`; seed that too if runs must repeat"
    plan.findings = [RANDOM_SEED.finding(Level.REVIEW, use.file.module.location(use.node), message)]
    return plan


def _makes_keras_layers(project: Project) -> bool:
    names = _references(project, "keras", "tensorflow", "tf_keras")
    return any(
        re.search(r"keras\.(layers|models|Sequential|applications|initializers)", name) for name in names
    )


def _of_python_random(project: Project) -> set[str]:
    return {name.removeprefix("random.") for name in _references(project, "random")} - {
        "Random",
        "SystemRandom",
    }


def _references(project: Project, word: str, *other_packages: str) -> set[str]:
    modules = (module for module in project.modules.values() if word in module.text and module.parses)
    return {name for m in modules for _, _, name in names_of(project, m).references(word, *other_packages)}
