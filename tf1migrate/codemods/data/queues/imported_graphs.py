"""A `.meta` file brings the queue runners of the program that saved it. They matter if its graph is run."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from tf1migrate.analysis.callgraph.callers import CallPaths, Place, references
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, ValueKind, leaves, nodes_in, upstream
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.project import Project, loaded_with
from tf1migrate.analysis.scopes import ancestors, is_main_block
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import home_of
from tf1migrate.core.findings import Location

_IMPORT = "import_meta_graph"
_SAFE_WORDS = ("initializer", "initialize_", ".restore")


def used_import(project: Project, module: Module, starts: Sequence[ast.AST]) -> Location | None:
    """An import, in a program that starts threads here, that may serve for more than to restore variables."""
    places: list[Place] = [(module, start) for start in starts]
    is_script = all(_is_only_for_itself(project, module, start) for start in starts)
    program = project.closure([module], project.imports) if is_script else loaded_with(project, module)
    imports = [
        (other, mention.node)
        for other in program
        for mention in mentions(project, other)
        if mention.name.written.endswith(_IMPORT)
    ]
    if not imports:
        return None
    homes = set(map(home_of, starts))
    if apart := next(((other, name) for other, name in imports if home_of(name) not in homes), None):
        return apart[0].location(apart[1])  # a helper that imports a graph does so to use it
    traces = Traces(project, [*imports, *places])
    for other, name in imports:
        reaching = traces.reaching(name)
        if (
            not reaching
            or traces.may_have_missed(other)
            or any(_is_used(trace, module) for trace in reaching)
        ):
            return other.location(name)
    return None


def _is_only_for_itself(project: Project, module: Module, start: ast.AST) -> bool:
    """Whether a program that imports the module cannot come to this start."""
    paths = CallPaths(project, [(module, start)])
    functions = [function for function in paths.functions if isinstance(function, ast.FunctionDef)]
    uses = [use for function in functions for _, use in references(project, module, function)]
    tops = (node for node in (start, *uses) if home_of(node) is module.tree)
    blocks = ([above for above in ancestors(node) if isinstance(above, ast.If)] for node in tops)
    return set(paths.modules) == {module} and all(any(map(is_main_block, around)) for around in blocks)


def _is_used(trace: Trace, starter: Module) -> bool:
    started = [n for n in trace.nodes if n.op == Op.START_THREADS and n.frame.module is starter]
    loaded = [node for node in trace.nodes if node.op.endswith(_IMPORT)]
    if not loaded or not started and not any(frame.module is starter for frame in trace.frames):
        return False
    time = loaded[0].time
    lost = (node for escape in trace.escapes if escape.step.time > time for node in escape.nodes)
    reads_a_collection = any(
        last_word(node).startswith("get_collection") and evaluations[-1].time > time
        for node, evaluations in trace.evaluations.items()
        if isinstance(node, ast.Name | ast.Attribute) and evaluations
    )
    is_lost = any(node.value_kind is ValueKind.SESSION for node in lost)
    return reads_a_collection or is_lost or any(_new_fetches(trace, time))


def _new_fetches(trace: Trace, time: int) -> Iterator[bool]:
    """What was built before the import cannot depend on it."""
    for run in (run for run in trace.runs if run.time > time):
        yield not all(isinstance(leaf, Node) for leaf in leaves(run.fetches))
        for node in upstream(nodes_in(run.fetches)):
            yield node.time >= time and not any(word in node.facts.get("symbol", "") for word in _SAFE_WORDS)
