"""Deal with the notebook magics that choose TensorFlow 1, or that hide its code from the rules."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.project.requirement_lines import installs_tf1
from tf1migrate.core.edits import Insert, Plan, Remove
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule
from tf1migrate.source.magics import MASK

NOTEBOOK_MAGIC = Rule(
    "notebook-magic",
    "Remove `%tensorflow_version 1.x`, and report magics that install or hold TensorFlow 1 code.",
    "The magic would select TensorFlow 1 for code that now needs TensorFlow 2.",
    before="%tensorflow_version 1.x\nimport tensorflow as tf\n",
    after="import tensorflow as tf\n",
    recipe="Install TensorFlow 2 there. Move code out of the magic into a plain cell, and run again.",
)

_SELECTS_TF1 = re.compile(r"%tensorflow_version\s+['\"]?1[^#]*(#.*)?")
_HOLDS_CODE = re.compile(r"\btf\.[\w.]+\(|\bsess\w*\.run\(|\.eval\(")


def notebook_magics(project: Project, options: Options) -> Iterator[Plan]:
    for module in project.modules.values():
        if module.path.suffix == ".ipynb" and MASK in module.text and module.parses:
            yield from guarded(module.path, _plans, module)


def _plans(module: Module) -> Iterator[Plan]:
    for mask, _ in module.index.reads.get(MASK, ()):
        call, statement = parent(mask), statement_of(mask)
        assert isinstance(call, ast.Call)
        magic, place = ast.literal_eval(call.args[0]), module.location(call)
        if selects := _SELECTS_TF1.fullmatch(magic):
            comment = [Insert(statement, selects[1])] if selects[1] else []
            done = NOTEBOOK_MAGIC.finding(Level.MIGRATED, place, "removed `%tensorflow_version 1.x`")
            yield Plan(NOTEBOOK_MAGIC.name, {module.path: [*comment, Remove(statement)]}, [done])
        elif installs_tf1(magic):
            yield tf1_installed(place)
        elif _HOLDS_CODE.search(magic):
            yield _leftover(place, "the code in this magic was not migrated; move it to a line of its own")


def tf1_installed(place: Location) -> Plan:
    return _leftover(place, "this installs TensorFlow 1; install TensorFlow 2 instead")


def _leftover(place: Location, message: str) -> Plan:
    return Plan(NOTEBOOK_MAGIC.name, findings=[NOTEBOOK_MAGIC.finding(Level.REVIEW, place, message)])
