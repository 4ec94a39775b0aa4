"""Which files are entry points, and which of those must run in graph mode.

The mode holds for a whole process, so it is decided per entry point, from the code that it can reach.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tf1migrate.analysis.callgraph.parts import (
    GRAPH_NEEDS,
    LOAD,
    MAIN,
    Need,
    has_test_case,
    parts,
)
from tf1migrate.analysis.callgraph.programs import Program, atlas_of
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, called_word, last_word, text_of
from tf1migrate.analysis.project import Project, of_original, per_module, users_of
from tf1migrate.analysis.scopes import is_main_block, parent
from tf1migrate.analysis.tf_references import tensorflow_modules, uses_tensorflow
from tf1migrate.core.findings import Location

_TEST_FILE = re.compile(r"test_.*|.*_tests?|tests?")
_DECLARATION = re.compile(r"(?i)define_|register|set_verbosity|path\.(append|insert)|warn|\.use\(|setdefault")
_EAGER_WORDS = ("GradientTape", "as_numpy_iterator")
# Signs that a switch is there for code that we cannot see into.
_HIDDEN_WORDS = {"keras", "tf_keras", "contrib"}
_ADD_ON = re.compile(r"tensorflow_\w+|tf_\w+|tflearn|tensorlayer|tensorpack|sonnet|tensor2tensor|shap")
KERAS_SETTING = "TF_USE_LEGACY_KERAS"


def entry_points(project: Project) -> list[Module]:
    """The scripts, tests and notebooks that load TensorFlow, themselves or through other modules."""

    def find() -> list[Module]:
        users = atlas_of(project).modules
        return sorted((m for m in users if is_entry_point(project, m)), key=lambda module: module.path)

    return project.fact(entry_points, find)


def original_entry_points(project: Project) -> set[Path]:
    """The migration may leave one of them with no use for TensorFlow."""
    return project.original_fact(entry_points, lambda original: {e.path for e in entry_points(original)})


@of_original
def is_entry_point(project: Project, module: Module) -> bool:
    """Judged on the original text: the stages move code, but do not change what a file is for."""
    return module.parses and _is_entry_point(project, module)


def entry_points_of(project: Project, module: Module) -> list[Module]:
    """The entry points that load a module, itself included."""
    return [m for m in users_of(project, module) if is_entry_point(project, m)]


@per_module
def graph_reason(project: Project, entry: Module) -> Location | None:
    """A place that keeps this entry point in graph mode, or None if it can run eagerly."""
    found = program(project, entry)
    if surely_sets(project, entry, Need.EAGER) and not found.has(Need.SWITCH):
        return None
    if (reason := _own_reason(project, entry)) or not found.has(Need.SWITCH):
        return reason
    kept = (switch_reason(project, module) for module in found.modules if module is not entry)
    return next(filter(None, kept), None)


def lasting_calls(
    project: Project, entry: Module, can_go: Callable[[str], bool]
) -> Iterator[tuple[str, Location]]:
    """The symbols and calls that would keep a program on a graph even if all that `can_go` went."""
    if surely_sets(project, entry, Need.EAGER):
        return
    is_old = is_tf1(project, entry) and not _has_eager_code(project, entry)
    for _, part, _ in program(project, entry).visits():
        for symbol, (need, place) in part.graph_calls.items():
            if (is_old or need is Need.GRAPH) and not can_go(symbol):
                yield symbol, place


def surely_sets(project: Project, entry: Module, mode: Need) -> bool:
    """Whether a program sets its mode itself or as it loads. A call in a library's function may never run."""
    found = program(project, entry)
    setters = atlas_of(project).needy[mode].intersection(found.modules)
    return any(m is entry or mode in parts(project, m)[LOAD].needs for m in setters) and found.has(mode)


def switch_reason(project: Project, module: Module) -> Location | None:
    """The place of a `disable_v2_behavior()` or its like that a module has and must keep."""
    if "disable_" not in module.text:
        return None

    def find() -> Location | None:
        place = next(filter(None, (p.needs.get(Need.SWITCH) for p in parts(project, module).values())), None)
        if place is None:
            return None
        entries = entry_points_of(project, module)
        is_spare = module.path in project.writable and not any(_own_reason(project, e) for e in entries)
        return None if entries and is_spare else place

    return project.fact((switch_reason, module), find)


def runs_in_graph_mode(project: Project, module: Module) -> bool:
    """Whether graph mode, or a graph of its own, may reach any of a module's code."""

    def find() -> set[Module]:
        starts = [other for other in tensorflow_modules(project) if _has_graph_code(project, other)]
        others = (entry for entry in entry_points(project) if not _has_graph_code(project, entry))
        starts += [entry for entry in others if _builds_graphs(project, entry)]
        # A library that builds on graph code is graph code too, whoever calls it.
        callers = project.closure(starts, project.importers)
        libraries = [m for m in callers if not is_entry_point(project, m)]
        return set(project.closure([*starts, *libraries], project.imports))

    return module in project.fact(runs_in_graph_mode, find)


def program(project: Project, entry: Module) -> Program:
    """All that an entry point can reach."""

    def find() -> Program:
        first = _first_parts(project, entry)
        found = Program(project, entry, first)
        if (is_tf1(project, entry) or found.has(Need.SWITCH)) and found.has(Need.PLUGINS):
            return Program(project, entry, first, project.fact(_plugins, lambda: _plugins(project)))
        return found

    return project.fact((program, entry), find)


def loading(project: Project, module: Module) -> Program:
    """All that importing a module runs."""
    return project.fact((loading, module), lambda: Program(project, module, [LOAD], follows_any=False))


def _first_parts(project: Project, entry: Module) -> Iterable[str]:
    is_driven = entry.path.suffix == ".ipynb" or is_test(entry) or not is_entry_point(project, entry)
    return parts(project, entry) if is_driven else [LOAD, MAIN, "main"]


def _has_graph_code(project: Project, module: Module) -> bool:
    needy = atlas_of(project).needy
    signs = (*GRAPH_NEEDS, Need.OWN_GRAPH, Need.ESTIMATOR)
    return any(module in needy[need] for need in signs) and uses_tensorflow(project, module)


@per_module
def _builds_graphs(project: Project, entry: Module) -> bool:
    found = program(project, entry)
    return bool(graph_reason(project, entry)) or found.has(Need.OWN_GRAPH, Need.ESTIMATOR)


def _own_reason(project: Project, entry: Module) -> Location | None:
    found = program(project, entry)
    if place := found.place(Need.GRAPH):
        return place
    if switch := found.place(Need.SWITCH):
        for need in (Need.GRAPH_MEANING, Need.OWN_GRAPH, Need.ESTIMATOR):
            if place := found.place(need):
                return place
        # What an earlier stage wrote is meant to run eagerly, so a sign counts only if it was there before.
        if any(_hidden_signs(module) & _signs_before(project, module) for module in found.modules):
            return switch
    place = found.place(Need.GRAPH_MEANING)
    if place is None and found.has(Need.SESSION) and is_tf1(project, entry):
        place = found.place(Need.OWN_GRAPH)  # TF1 code adds to a graph outside its block, as by `w.assign(x)`
    if place is None or _has_eager_code(project, entry):
        return None
    # TF2 code that calls compat.v1 without a switch runs eagerly, and means to.
    return place if is_tf1(project, entry) or is_tf1(project, project.modules[place.path]) else None


@of_original
def _has_eager_code(project: Project, entry: Module) -> bool:
    index = entry.index
    has_word = any(word in index.attributes or word in index.reads for word in _EAGER_WORDS)
    return has_word or any(map(call_of, index.attributes.get("numpy", ())))


@of_original
def _signs_before(project: Project, module: Module) -> set[str]:
    return _hidden_signs(module)


def _hidden_signs(module: Module) -> set[str]:
    if not module.parses:
        return set()
    index = module.index
    signs = {word for word in _HIDDEN_WORDS if word in index.attributes or word in index.reads}
    for statement in index.imports:
        for alias in statement.names:
            words = f"{getattr(statement, 'module', None) or ''}.{alias.name}".lstrip(".").split(".")
            signs |= _HIDDEN_WORDS.intersection(words) | set(filter(_ADD_ON.fullmatch, words[:1]))
    if any(map(call_of, index.attributes.get("eval", ()))):
        signs.add("eval")
    if any(last_word(run.value) in ("sess", "session") for run in index.attributes.get("run", ())):
        signs.add("run")
    return {sign.replace("tf_keras", "keras") for sign in signs}


def sets_keras_2(module: Module) -> bool:
    """Whether a module puts the setting for Keras 2 into the environment."""
    if KERAS_SETTING not in module.text or not module.parses:
        return False
    for node in module.nodes_of(ast.Constant, ast.keyword):
        if text_of(node) == KERAS_SETTING or type(node) is ast.keyword and node.arg == KERAS_SETTING:
            above = parent(node)
            is_stored = isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Store)
            if (
                is_stored
                or isinstance(above, ast.Dict)
                or called_word(above) in ("setdefault", "putenv", "update")
            ):
                return True
    return False


def is_test(module: Module) -> bool:
    functions = (node for node in module.index.scopes if isinstance(node, ast.FunctionDef))
    has_tests = any(function.name.startswith("test") for function in functions)
    return has_tests and (has_test_case(module) or bool(_TEST_FILE.fullmatch(module.path.stem)))


def _opens_session(statement: ast.stmt) -> bool:
    entered = ast.walk(statement.items[0]) if isinstance(statement, ast.With) else ()
    return any("Session" in last_word(node) for node in entered)


def _is_entry_point(project: Project, module: Module) -> bool:
    path, body = module.path, module.tree.body
    if path.suffix == ".ipynb" or path.name == "__main__.py" or any(map(is_main_block, body)):
        return True
    if path.name in ("__init__.py", "conftest.py", "setup.py"):
        return False
    if is_test(module):
        return not project.importers(module) or bool(_TEST_FILE.fullmatch(path.stem))
    if project.importers(module):
        return any(map(_opens_session, body))
    if any(_is_action(statement) for statement in body):
        return True
    is_in_package = path.parent / "__init__.py" in project.modules
    return not is_in_package and Need.TENSORS in parts(project, module)[LOAD].needs


def _is_action(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        name = _dotted_name(statement.value.func)
        return not (_DECLARATION.search(name + "(") or name.endswith("slim_fixes.apply"))
    if isinstance(statement, ast.If | ast.Try | ast.For):
        return any(_is_action(inner) for inner in statement.body)
    return isinstance(statement, ast.With | ast.While)


def _dotted_name(node: ast.expr) -> str:
    while isinstance(node, ast.Call):
        node = node.func
    return f"{_dotted_name(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else last_word(node)


def _plugins(project: Project) -> list[Module]:
    """The libraries that nothing imports by name, any of which a computed name may load."""
    unused = (module for module in atlas_of(project).modules if not project.importers(module))
    return [module for module in unused if not is_entry_point(project, module)]
