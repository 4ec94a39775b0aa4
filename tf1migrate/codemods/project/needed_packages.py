"""What migrated code needs installed beside TensorFlow, and how old other packages may be."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tf1migrate.analysis.callgraph.parts import Need, parts
from tf1migrate.analysis.modes import sets_keras_2
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, of_original
from tf1migrate.analysis.tf_references import Route, mentions, tensorflow_modules, uses_tensorflow
from tf1migrate.catalog import support
from tf1migrate.core.imports import SUPPORT

_DISTRIBUTIONS = {
    "absl": "absl-py",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "tf_keras": "tf-keras",
    "tf_slim": "tf-slim",
    "yaml": "pyyaml",
}
_COME_WITH_TENSORFLOW = {"tensorflow", "keras", "numpy", "google"}
_ADDED_BY_RULES = {*_DISTRIBUTIONS, "joblib", "pandas", "scipy", "setuptools", "six"}
# TensorFlow hands these to TensorBoard, which it no longer installs.
_SUMMARIES = {f"summary.{kind}" for kind in ("audio", "histogram", "image", "scalar", "text")}

# For TensorFlow's own dependencies: the oldest release that it accepts, and that runs on its Pythons.
_DEPENDENCIES = {
    "absl-py": "1.0",
    "flatbuffers": "23.5.26",
    "gast": "0.4",
    "google-pasta": "0.2",
    "grpcio": "1.59",
    "h5py": "3.11",
    "markdown": "3.3",
    "numpy": "1.26",
    "opt-einsum": "2.3.2",
    "protobuf": "3.20.3",
    "requests": "2.21",
    "setuptools": "67",
    "six": "1.16",
    "tensorflow-estimator": "2.15",
    "termcolor": "1.1",
    "typing-extensions": "4.6",
    "werkzeug": "1.0.1",
    "wrapt": "1.14.1",
}
# Compiled packages, whose earlier releases do not build on those Pythons or do not load beside NumPy 2.
_COMPILED = {
    "matplotlib": "3.8.4",
    "numba": "0.60",
    **{f"opencv{a}-python{b}": "4.10.0.84" for a in ("", "-contrib") for b in ("", "-headless")},
    "pandas": "2.2.2",
    "pillow": "10.1",
    "pyyaml": "6.0.1",
    "scikit-image": "0.23.1",
    "scikit-learn": "1.4.2",
    "scipy": "1.13",
}
OLDEST = {
    "latest": _DEPENDENCIES | _COMPILED | {"keras": "3", "tensorboard": "2.16", "tf-keras": "2.16"},
    "2.15": _DEPENDENCIES | _COMPILED | {"keras": "2.15", "tensorboard": "2.15"},
}
_PART_OF_2_15 = {"tf-keras", "tensorboard"}


def needed_packages(project: Project, target: str) -> list[tuple[str, Module]]:
    """Each distribution, with a module that needs it."""

    def find() -> list[tuple[str, Module]]:
        modules = (project.modules[path] for path in sorted(migrated_code(project)))
        needs = [(_DISTRIBUTIONS.get(name, name), m) for m in modules for name in _imports(project, m)]
        needs += [("tf-keras", m) for m in project.modules.values() if sets_keras_2(m)]
        return [need for need in needs if target == "latest" or need[0] not in _PART_OF_2_15]

    return project.fact((needed_packages, target), find)


def migrated_code(project: Project) -> set[Path]:
    """The modules that use TensorFlow, and those that were changed: they may have needed only its flags."""

    def find() -> set[Path]:
        before = project.original.modules
        changed = {path for path, m in project.modules.items() if m.text != before[path].text and m.parses}
        return changed | {module.path for module in tensorflow_modules(project)}

    return project.fact(migrated_code, find)


def _imports(project: Project, module: Module) -> Iterator[str]:
    own = _top_names(module)
    yield from (own - _top_names_before(project, module)) & _ADDED_BY_RULES
    yield from own & {"tf_slim", "tf_keras"}
    for used in _support_modules(module):
        yield from used.packages - _COME_WITH_TENSORFLOW
        if any(map(_writes_summaries, used.closure)):
            yield "tensorboard"
    if uses_tensorflow(project, module):
        native = (m.name.written for m in mentions(project, module) if m.name.route in (Route.BARE, Route.V2))
        if not _SUMMARIES.isdisjoint(native):
            yield "tensorboard"
        if any(Need.KERAS_2 in part.needs for part in parts(project, module).values()):
            yield "tf_keras"
    imported = {alias.name for statement in module.index.imports for alias in statement.names}
    if "tensorboard" in own or "TensorBoard" in imported or "TensorBoard" in module.index.attributes:
        yield "tensorboard"


@of_original
def _top_names_before(project: Project, module: Module) -> set[str]:
    return _top_names(module)


def _top_names(module: Module) -> set[str]:
    names = set()
    for statement in module.index.imports if module.parses else ():
        if isinstance(statement, ast.Import):
            names |= {alias.name for alias in statement.names}
        elif not statement.level:
            names.add(statement.module or "")
    return {name.partition(".")[0] for name in names}


def _support_modules(module: Module) -> Iterator[support.SupportModule]:
    known = support.modules()
    for statement in module.index.imports:
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").rpartition(".")[2] == SUPPORT:
            yield from (known[alias.name] for alias in statement.names if alias.name in known)


@cache
def _writes_summaries(module: support.SupportModule) -> bool:
    return any(
        name.removeprefix("tf.") in _SUMMARIES for name in module.dotted_names if name.startswith("tf.")
    )
