"""Set what holds for a whole process, graph mode and Keras 2, in the entry points that need it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tf1migrate.analysis import modes
from tf1migrate.analysis.callgraph.parts import GRAPH_NEEDS, SWITCHES, Need, parts
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.keras_use import keras_references
from tf1migrate.analysis.modes import KERAS_SETTING
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import is_main_block, parent
from tf1migrate.analysis.tf_references import mentions, tensorflow_modules
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.placing import first_code, is_import, package_of
from tf1migrate.codemods.rules import GRAPH_MODE, LEGACY_KERAS
from tf1migrate.core.edits import Edit, Insert, InsertAfter, Plan, Remove
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.options import Options

_SWITCH = f"{TF}.compat.v1.disable_v2_behavior()"
_TF1_NEEDS = (Need.GRAPH_MEANING, Need.ESTIMATOR)


def set_modes(project: Project, options: Options) -> Iterator[Plan]:
    modules = dict.fromkeys([*modes.entry_points(project), *tensorflow_modules(project)])
    yield from plans_of_each(project, (m for m in modules if m.path in project.writable), _plan, options)


def _plan(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    yield from guarded(module.path, _remove_spare_switches, project, module)
    work = _plan_entry_point if modes.is_entry_point(project, module) else _report_library
    yield from guarded(module.path, work, project, module, options)


@per_module
def keras_reason(project: Project, module: Module) -> Location | None:
    """A place that needs Keras 2, of all that this entry point or library can reach."""
    found = modes.program(project, module)
    if found.has(Need.ESTIMATOR) and found.has(Need.KERAS):  # `model_fn` builds a graph, in any dialect
        return found.place(Need.KERAS_2) or found.place(Need.KERAS)
    if not found.has(Need.KERAS_2) and is_tf1(project, module) and found.has(Need.KERAS):
        is_in_graph = found.has(Need.OWN_GRAPH) or modes.graph_reason(project, module)
        return found.place(Need.KERAS) if is_in_graph else None
    return found.place(Need.KERAS_2)


def _plan_entry_point(project: Project, entry: Module, options: Options) -> Iterator[Plan]:
    found = modes.program(project, entry)
    reason = modes.graph_reason(project, entry)
    if (
        options.target != "latest"
        and is_tf1(project, entry)
        and not modes.surely_sets(project, entry, Need.EAGER)
    ):
        reason = reason or found.place(Need.ESTIMATOR)
    imports = _imports_of_tensorflow(project, entry)
    start = entry.location(imports[0] if imports else first_code(entry))
    if options.target == "latest" and (
        cause := keras_reason(project, entry) or _chosen_keras(project, entry)
    ):
        is_set = modes.sets_keras_2(entry)
        edits = [] if is_set else [_keras_edit(project, entry, imports)]
        message = f"this program needs Keras 2 for {{cause}}, so it sets {KERAS_SETTING}; install tf-keras"
        finding = LEGACY_KERAS.finding(Level.COMPAT, start, message, cause)
        yield Plan(LEGACY_KERAS.name, {entry.path: edits}, [finding], [finding] * is_set)
    if reason:
        # A switch in a library's function is left to do its work, unless the script has graph code too.
        has_graph_code = found.has(Need.GRAPH) or is_tf1(project, entry) and found.has(*_TF1_NEEDS)
        is_set = (
            modes.surely_sets(project, entry, Need.SWITCH) or not has_graph_code and found.has(Need.SWITCH)
        )
        edits = [] if is_set else [_switch_edit(project, entry, imports)]
        message = "this program stays in graph mode, with TF2 behaviour turned off, because of {cause}"
        finding = GRAPH_MODE.finding(Level.COMPAT, start, message, reason)
        yield Plan(GRAPH_MODE.name, {entry.path: edits}, [finding])


def _chosen_keras(project: Project, entry: Module) -> Location | None:
    """A use of Keras in a program that asks for Keras 2 already, as it does after a migration."""
    modules = modes.program(project, entry).modules if modes.sets_keras_2(entry) else ()
    return next((m.location(node) for m in modules for node, _ in keras_references(project, m)), None)


def _report_library(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    needs = {need: place for part in parts(project, module).values() for need, place in part.needs.items()}
    if switch := modes.switch_reason(project, module):
        message = "this turns eager execution off for every program that imports the module; move it to them"
        yield Plan(GRAPH_MODE.name, findings=[GRAPH_MODE.finding(Level.COMPAT, switch, message)])
    elif place := needs.get(Need.GRAPH) or is_tf1(project, module) and needs.get(Need.GRAPH_MEANING):
        message = (
            "this is graph code: a program that uses it must call tf.compat.v1.disable_v2_behavior() "
            "first, or run it inside `with tf.Graph().as_default():`"
        )
        finding = GRAPH_MODE.finding(Level.COMPAT, place, message, topic="library")
        yield Plan(GRAPH_MODE.name, findings=[finding])
    if options.target == "latest" and (place := needs.get(Need.KERAS_2)):
        message = f"a program that uses this must set {KERAS_SETTING}=1 before it imports TensorFlow"
        finding = LEGACY_KERAS.finding(Level.COMPAT, place, message, topic="library")
        yield Plan(LEGACY_KERAS.name, findings=[finding])


def _remove_spare_switches(project: Project, module: Module) -> Iterator[Plan]:
    if "able_" not in module.text:
        return
    spare = []
    for mention in mentions(project, module):
        name, call = mention.name.symbol and mention.name.symbol.name, mention.call
        statement = call and parent(call)
        if call is None or not isinstance(statement, ast.Expr) or call.args or call.keywords:
            continue
        if name in SWITCHES and not modes.switch_reason(project, module):
            spare.append(statement)
        elif name in ("enable_eager_execution", "enable_v2_behavior"):
            # Beside code that looks like graph code, it is what tells a later run to add no switch.
            programs = (modes.program(project, e) for e in modes.entry_points_of(project, module))
            # Keras code counts as graph code only while it reads as TF1, so a later run must keep it too.
            needs = GRAPH_NEEDS if is_tf1(project, module) else (*GRAPH_NEEDS, Need.KERAS)
            if not any(found.has(*needs) for found in programs):
                spare.append(statement)
    if spare:
        message = "TF2 runs eagerly, and nothing here needs another mode, so this call is gone"
        findings = [GRAPH_MODE.finding(Level.MIGRATED, module.location(s), message) for s in spare]
        yield Plan(GRAPH_MODE.name, {module.path: list(map(Remove, spare))}, findings)


def _imports_of_tensorflow(project: Project, entry: Module) -> list[ast.stmt]:
    """The top-level statements that load TensorFlow, themselves or through the project's modules."""
    loaders = set(modes.program(project, entry).modules)
    found = []
    for top in entry.tree.body:
        inner = [s for s in entry.index.imports if top.lineno <= s.lineno <= (top.end_lineno or 0)]
        for statement in inner if not isinstance(top, ast.FunctionDef | ast.ClassDef) else ():
            is_library = package_of(statement).startswith(("tensorflow", "tf_", "keras", "tflearn", "sonnet"))
            if is_library or loaders & set(project.imported_by(entry, statement)):
                found.append(top)
                break
    return found


def _keras_edit(project: Project, entry: Module, imports: list[ast.stmt]) -> Edit:
    line = _for_itself(project, entry, keras_reason, f'{stand_in("os")}.environ["{KERAS_SETTING}"] = "1"')
    first = imports[0] if imports else _after_imports(entry, first_code(entry)) or first_code(entry)
    return Insert(first, line)


def _for_itself(
    project: Project, entry: Module, reason: Callable[[Project, Module], Location | None], code: str
) -> str:
    """A line for the top of an entry point, which must not run for an importer that has no such reason."""
    others = (other for other in modes.entry_points_of(project, entry) if other is not entry)
    return (
        code if all(reason(project, other) for other in others) else f'if __name__ == "__main__":\n    {code}'
    )


def _switch_edit(project: Project, entry: Module, imports: list[ast.stmt]) -> Edit:
    """Before the first tensor is made. A script that others import switches only when it is the one run."""
    main = next((s for s in entry.tree.body if is_main_block(s)), None)
    at_load = modes.loading(project, entry).has(Need.TENSORS, *GRAPH_NEEDS)
    is_shared = project.importers(entry) or not imports or imports[0] is main
    if isinstance(main, ast.If) and is_shared and not at_load:
        first = _after_imports(entry, main.body[0])
        if first and not _builds_at_load(project, entry, main):
            return Insert(first, _SWITCH)
    line = _for_itself(project, entry, modes.graph_reason, _SWITCH)
    if early := next((s for s in imports if _builds_at_load(project, entry, s)), None):
        return Insert(early, line)
    if not imports and (first := _after_imports(entry, first_code(entry))):
        return Insert(first, f"{line}\n\n")  # after the setting for Keras, which goes there too
    own = [s for s in imports if _imports_tensorflow_itself(s) and not is_main_block(s)]
    last = [*own, *imports, first_code(entry)][0]
    made = modes.loading(project, entry).place(Need.TENSORS)
    if own and made and made.path == entry.path and made.line < own[0].lineno:
        last = imports[0]
    if not is_import(last) and (last not in imports or is_main_block(last)):
        return Insert(last, line)
    following = entry.tree.body[entry.tree.body.index(last) + 1 :]
    while following and (is_import(following[0]) or last_word(getattr(following[0], "value", None)) == "v1"):
        last = following.pop(0)
    is_set_off = not following or following[0].lineno > (last.end_lineno or 0) + 1
    return InsertAfter(last, f"\n{line}\n" + "\n" * (not is_set_off))


def _imports_tensorflow_itself(top: ast.stmt) -> bool:
    inner = (node for node in ast.walk(top) if isinstance(node, ast.Import | ast.ImportFrom))
    return any(package_of(statement).startswith("tensorflow") for statement in inner)


def _builds_at_load(project: Project, entry: Module, top: ast.stmt) -> bool:
    inner = (node for node in ast.walk(top) if isinstance(node, ast.Import | ast.ImportFrom))
    loaded = (module for statement in inner for module in project.imported_by(entry, statement))
    return any(modes.loading(project, module).has(Need.TENSORS) for module in loaded)


def _after_imports(module: Module, statement: ast.stmt) -> ast.stmt | None:
    """The first statement from this one on that is not an import."""
    block = getattr(parent(statement), "body", module.tree.body)
    return next((s for s in block[block.index(statement) :] if not is_import(s)), None)
