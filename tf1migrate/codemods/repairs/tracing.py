"""Interpret as little of a project as shows what reaches some calls."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import islice

from tf1migrate.analysis.interpreter.pruning import Hurried
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Function, Value
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.analysis.tracing import run_program
from tf1migrate.codemods.calls.constants import last_word

_CALLER_LIMIT = 8
_SHORT = 5000  # characters
_INPUT_WORDS = (
    *(
        "tf.data.",
        "Dataset.",
        "Feature(",
        "_split(",
        "strings.",
        "decode_",
        "Lookup",
        "_table_",
        "TextVectorization",
    ),
    *("padded_batch", ".batch(", "pad_sequences", "vocab_size("),
)


class OutOfReach(Exception):
    """A limit hides some callers, which may disagree with the others. The argument says which limit."""


def trace_alone(project: Project, module: Module, calls: list[ast.Call]) -> Trace:
    """The functions that hold the calls, given unknown arguments; or the script, if it makes one itself."""
    is_script = any(function_of(call) is None for call in calls)
    tracer = _Tracer(project, module, _leading_to(module, calls), module, calls)
    return tracer.run(_holders(calls), is_script)


def trace_callers(project: Project, module: Module, calls: list[ast.Call], alone: Trace) -> list[Trace]:
    """Each module that leads to the calls. Raises `OutOfReach`."""
    names = _leading_to(module, calls)
    traces = []
    for entry in _callers(project, module, names):
        if entry is module and names == _holders(calls) and "__name__" not in module.text:
            traces.append(alone)  # there is no more to it
            continue
        wanted = names if entry is module else _leading_to(entry, _mentions(entry, names))
        traces.append(_Tracer(project, entry, names | wanted, module, calls).run(wanted, as_script=True))
        _check_followed(traces[-1], names | wanted)
    return traces


def check_alone(module: Module, calls: list[ast.Call], alone: Trace) -> None:
    """Raises `OutOfReach` if a limit hid some of the module's own ways to the calls."""
    _check_followed(alone, _leading_to(module, calls))


def _check_followed(trace: Trace, leading: set[str]) -> None:
    if not trace.complete:
        raise OutOfReach("a program that may reach it is too large to follow to its end")
    if trace.too_deep:
        raise OutOfReach("a program that may reach it nests its calls too deeply to follow")
    if any(getattr(function, "name", "") in leading for function in trace.recursive):
        raise OutOfReach("a recursive function leads to it")


def _callers(project: Project, module: Module, names: set[str]) -> list[Module]:
    """The modules that mention any of these names."""
    words = names - {"__init__"}
    near = [m for m in (module, *project.importers(module)) if any(word in m.text for word in words)]
    found = set(islice((m for m in near if _mentions(m, names)), _CALLER_LIMIT + 1))
    if len(found) > _CALLER_LIMIT:
        raise OutOfReach(f"more than {_CALLER_LIMIT} files may call it")
    return [m for m in near if m in found]


class _Tracer(Hurried):
    def __init__(
        self, project: Project, entry: Module, leading: set[str], home: Module, calls: list[ast.Call]
    ) -> None:
        super().__init__(project, entry, frozenset())
        self._leading = leading
        self._home = home  # of the calls
        self._is_about_input = any(last_word(call.func) != "assign" for call in calls)

    def follows(self, module: Module) -> bool:
        """A long module is costly, so it counts as a library unless it bears on what is asked."""
        is_short = len(module.text) < _SHORT or module.path.name == "__init__.py"
        bears_on_it = (
            is_short or module is self._home or self._is_about_input and _has_input(self.project, module)
        )
        return bears_on_it and super().follows(module)

    def must_follow(self, function: Function) -> bool:
        """An assign is only reported, so no caller can contradict another, and some may be left out."""
        return self._is_about_input and getattr(function.node, "name", "") in self._leading

    def run(self, probed: set[str], as_script: bool) -> Trace:
        def is_wanted(function: Function, _: Value | None) -> bool:
            return function.outer.module is self.trace.entry and getattr(function.node, "name", "") in probed

        self.as_script = as_script
        return run_program(self, is_wanted)


@of_own_text
def _has_input(project: Project, module: Module) -> bool:
    return any(word in module.text for word in _INPUT_WORDS)


def _holders(nodes: Iterable[ast.AST]) -> set[str]:
    enclosing = (above for node in nodes for above in ancestors(node))
    return {above.name for above in enclosing if isinstance(above, ast.FunctionDef | ast.ClassDef)}


def _mentions(module: Module, names: set[str]) -> list[ast.AST]:
    index, names = module.index, names - {"__init__"}
    reads = [read for name in names for read, _ in index.reads.get(name, ())]
    return [*reads, *(attribute for name in names for attribute in index.attributes.get(name, ()))]


def _leading_to(module: Module, nodes: Iterable[ast.AST]) -> set[str]:
    """The names of the functions and classes that hold these nodes, or use one that does."""
    names: set[str] = set()
    while fresh := _holders(nodes) - names:
        names |= fresh
        nodes = _mentions(module, fresh)
    return names
