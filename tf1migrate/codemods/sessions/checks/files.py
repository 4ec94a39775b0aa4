"""The project's other code must still find what it reads in the files that a lifted program writes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from posixpath import basename

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.facts import saves_by_itself
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.templates import string

_TESTS = ("exists", "isfile", "Exists")


def check_meta_files(shared: Shared) -> None:
    """A test for a `.meta` file becomes one for `.index`. Any other use of one needs the graph."""
    nodes = shared.trace.nodes
    saves = [
        n for n in nodes if n.op == Op.SAVE and n.constant("write_meta_graph", True) or saves_by_itself(n)
    ]
    for module in shared.project.modules.values() if saves else ():
        for use in _uses_of_meta_files(shared.project, module):
            if isinstance(use, ast.Constant) and _is_only_tested(use) and module.tree in shared.modules:
                shared.replacements[use] = string(f"{str(use.value).removesuffix('.meta')}.index")
            elif any(_may_name(use, save) for save in saves):
                reason = "this may need the `.meta` file of a checkpoint, which only a graph can write"
                raise Obstacle.META_GRAPH.at(module.location(use), reason)


def reads_summaries(project: Project) -> bool:
    """Whether any code reads event files, in which TF2's summaries have another form than TF1's."""
    return any(_reads_of_events(project, module) for module in project.modules.values())


@of_own_text
def _uses_of_meta_files(_: object, module: Module) -> list[ast.expr]:
    if "meta" not in module.text or not module.parses:
        return []
    texts = (node for node in module.nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    named = [n for n in texts if str(n.value).endswith(".meta") and not isinstance(parent(n), ast.Expr)]
    readers = _mentions(module, "import_meta_graph")
    return [*named, *(use for use in readers if all(statement_of(n) is not statement_of(use) for n in named))]


@of_own_text
def _reads_of_events(_: object, module: Module) -> list[ast.expr]:
    words = [word for word in ("summary_iterator", "EventAccumulator", "simple_value") if word in module.text]
    return [use for word in words if module.parses for use in _mentions(module, word)]


def _mentions(module: Module, name: str) -> Iterator[ast.expr]:
    yield from module.index.attributes.get(name, ())
    yield from (read for read, _ in module.index.reads.get(name, ()))


def _is_only_tested(text: ast.Constant) -> bool:
    """`os.path.exists(prefix + ".meta")`"""
    for above in ancestors(text):
        function = getattr(above, "func", None)
        name = getattr(function, "attr", "") or getattr(function, "id", "")
        if not (isinstance(above, ast.BinOp | ast.Attribute) or name in ("join", "format")):
            return name in _TESTS
    return False


def _may_name(use: ast.expr, save: Node) -> bool:
    """False only if both file names are spelled out, and differ."""
    read = use.value if isinstance(use, ast.Constant) else None
    is_whole = isinstance(parent(use), ast.Call | ast.Assign) and isinstance(read, str)
    saved = save.constant("save_path", "model.ckpt")
    if not (is_whole and isinstance(saved, str)) or set(str(read)) & set("*?[%{"):
        return True
    stem = basename(str(read)).removesuffix(".meta")
    return not stem or stem.startswith(basename(saved))
