"""Deal with the notebook magics that choose TensorFlow 1, or that hide its code from the rules."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule
from tf1migrate.core.splices import Span, replace
from tf1migrate.source.magics import MASK, masked_magics

NOTEBOOK_MAGIC = Rule(
    "notebook-magic",
    "Remove `%tensorflow_version 1.x`, and report magics that install or hold TensorFlow 1 code.",
    "The magic would select TensorFlow 1 for code that now needs TensorFlow 2.",
    before="%tensorflow_version 1.x\nimport tensorflow as tf\n",
    after="import tensorflow as tf\n",
    recipe="Install TensorFlow 2 there. Move code out of the magic into a plain cell, and run again.",
)

_SELECTS_TF1 = re.compile(r"%tensorflow_version\s+['\"]?1[^#]*(#.*)?")
_INSTALLS_TF1 = re.compile(
    r"\binstall\b.*\btensorflow(?:[-_][gc]pu)?\s*(?:[=~]?=\s*[01]\b|<=?\s*1|<\s*2(?!\.[1-9]))"
)
_HOLDS_CODE = re.compile(r"\btf\.[\w.]+\(|\bsess\w*\.run\(|\.eval\(")


def notebook_magics(project: Project, options: Options) -> Iterator[Plan]:
    for module in project.modules.values():
        if module.path.suffix == ".ipynb" and MASK in module.text and module.parses:
            yield from guarded(module.path, _plans, module)


def _plans(module: Module) -> Iterator[Plan]:
    for start, end, magic in masked_magics(module.text):
        line = module.line_of(start)
        place = Location(module.path, line, start - module.line_starts[line - 1] + 1)
        if selects := _SELECTS_TF1.fullmatch(magic):
            comment = selects[1] or ""
            if _is_top_level(module, line):
                edit = replace(Span(start, end + (not comment)), comment)
            else:  # often alone under `try:`
                edit = replace(Span(start, end), f"pass  {comment}".rstrip())
            done = NOTEBOOK_MAGIC.finding(Level.MIGRATED, place, "removed `%tensorflow_version 1.x`")
            yield Plan(NOTEBOOK_MAGIC.name, {module.path: [edit]}, [done])
        elif _INSTALLS_TF1.search(magic):
            yield _leftover(place, "this installs TensorFlow 1; install TensorFlow 2 instead")
        elif _HOLDS_CODE.search(magic):
            yield _leftover(place, "the code in this magic was not migrated; move it to a line of its own")


def _is_top_level(module: Module, line: int) -> bool:
    return any(isinstance(node, ast.Expr) and node.lineno == line for node in module.tree.body)


def _leftover(place: Location, message: str) -> Plan:
    return Plan(NOTEBOOK_MAGIC.name, findings=[NOTEBOOK_MAGIC.finding(Level.REVIEW, place, message)])
