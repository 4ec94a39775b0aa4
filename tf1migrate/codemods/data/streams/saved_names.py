"""A program that imports a saved graph finds its tensors by name, also those that collections hold."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, given
from tf1migrate.analysis.project import Project

_IMPORT = "import_meta_graph"
_OUTPUT = re.compile(r""":\d+["']""")
_INPUT_TENSOR = re.compile(r"(.*/)?(\w*batch\w*|IteratorGetNext\w*):\d+")


def names_matter(project: Project) -> bool:
    """Whether a batch must keep its name, or an importer would miss it or take its own batch for it."""
    return project.original_fact(names_matter, _looks_tensors_up)


def _looks_tensors_up(project: Project) -> bool:
    modules = project.modules.values()
    importers = [m for m in modules if m.may_name(_IMPORT) and _IMPORT in m.index.attributes]
    return bool(importers) and (
        any(map(_reads_own_collection, importers)) or any(map(_names_a_batch, modules))
    )


def _reads_own_collection(module: Module) -> bool:
    calls = filter(None, map(call_of, module.index.attributes.get("get_collection", ())))
    return any(isinstance(given(call, 0, "key"), ast.Constant) for call in calls)


def _names_a_batch(module: Module) -> bool:
    nodes = module.nodes if _OUTPUT.search(module.text) and module.parses else ()
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    return any(isinstance(text, str) and _INPUT_TENSOR.fullmatch(text) for text in texts)
