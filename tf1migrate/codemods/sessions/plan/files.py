"""The project's other code must still find what it reads in the files that a lifted program writes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from posixpath import basename

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.analysis.meta_files import is_only_tested, uses_of_meta_files
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.facts import saves_by_itself
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.templates import string


def index_tests(project: Project, trace: Trace) -> dict[ast.AST, str]:
    """A test for a `.meta` file becomes one for `.index`: each text, with its new code."""
    modules = dict.fromkeys(frame.module for frame in trace.frames) if _saves(trace) else ()
    return {
        use: string(f"{str(use.value).removesuffix('.meta')}.index")
        for module in modules
        for use in uses_of_meta_files(project, module)
        if isinstance(use, ast.Constant) and is_only_tested(use)
    }


def check_meta_files(project: Project, trace: Trace) -> Iterator[Refusal]:
    """Any other use of one needs the graph."""
    saves, tests = _saves(trace), index_tests(project, trace)
    for module in project.modules.values() if saves else ():
        for use in uses_of_meta_files(project, module):
            if use not in tests and any(_may_name(use, save) for save in saves):
                reason = "this may need the `.meta` file of a checkpoint, which only a graph can write"
                yield Obstacle.META_GRAPH.at(module.location(use), reason)


def _saves(trace: Trace) -> list[Node]:
    nodes = trace.nodes
    return [
        n for n in nodes if n.op == Op.SAVE and n.constant("write_meta_graph", True) or saves_by_itself(n)
    ]


def reads_summaries(project: Project) -> bool:
    """Whether any code reads event files, in which TF2's summaries have another form than TF1's."""
    return any(_reads_of_events(project, module) for module in project.modules.values())


@of_own_text
def _reads_of_events(_: object, module: Module) -> list[ast.expr]:
    words = [word for word in ("summary_iterator", "EventAccumulator", "simple_value") if word in module.text]
    return [use for word in words if module.parses for use in _mentions(module, word)]


def _mentions(module: Module, name: str) -> Iterator[ast.expr]:
    yield from module.index.attributes.get(name, ())
    yield from (read for read, _ in module.index.reads.get(name, ()))


def _may_name(use: ast.expr, save: Node) -> bool:
    """False only if both file names are spelled out, and differ."""
    read = use.value if isinstance(use, ast.Constant) else None
    is_whole = isinstance(parent(use), ast.Call | ast.Assign) and isinstance(read, str)
    saved = save.constant("save_path", "model.ckpt")
    if not (is_whole and isinstance(saved, str)) or set(str(read)) & set("*?[%{"):
        return True
    stem = basename(str(read)).removesuffix(".meta")
    return not stem or stem.startswith(basename(saved))
