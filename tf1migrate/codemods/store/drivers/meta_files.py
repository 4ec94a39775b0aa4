"""Checkpoints get `.meta` files if the project uses them, and a trace has all that it asks for."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.meta_files import is_only_tested, uses_of_meta_files
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word, given, last_word, text_of
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.project import loaded_with
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.tensor_names import is_kept, kept_names, may_be_given
from tf1migrate.core.edits import Replace
from tf1migrate.source.syntax import block_of

EXPORT = "export_meta_graph"

_READERS = {"import_meta_graph", "import_scoped_meta_graph", "read_meta_graph_file"}
_OF_ALL = {"MetaGraphDef", "freeze_graph"}
# These see more of a graph than the tensors that they name.
_OF_MORE = {
    *("get_operations", "graph_def", "as_graph_def", "get_all_collection_keys", "input_map"),
    *("global_variables_initializer", "initialize_all_variables", "variables_initializer", "gradients"),
    *("minimize", "compute_gradients", "merge_all", "get_regularization_losses", "get_total_loss"),
}
_COLLECTORS = ("get_collection", "get_collection_ref")
_FINDERS = ("get_tensor_by_name", "get_operation_by_name", "as_graph_element")
_TENSOR_NAME = re.compile(r"(?!(?i:/|.*\b(cpu|gpu|localhost):))[A-Za-z][\w./-]*:\d{1,2}")
_NOT_WRITTEN = re.compile(r"data\.(make_|Iterator)|.*lookup\.|(numpy|py)_func")


def writes_meta_files(draft: Draft) -> bool:
    """Whether the Savers of these programs do."""
    roles = draft.roles
    if not any(Sort.SESSION in draft.facts.sorts(call) for call in roles.calls):
        return False
    words = {roles.method(call, Sort.SAVER) for call in roles.calls if not has_no_meta_file(call)}
    return EXPORT in words or "save" in words and not all(_is_test(draft, *use) for use in _uses(draft))


def is_first_format(node: ast.AST | None) -> bool:
    """`SaverDef.V1`, which is one file with no index."""
    return isinstance(node, ast.Attribute) and (last_word(node.value), node.attr) == ("SaverDef", "V1")


def has_no_meta_file(save: ast.Call) -> bool:
    return getattr(given(save, -1, "write_meta_graph"), "value", None) is False


def check_meta_files(draft: Draft, call: ast.Call, is_written: bool) -> None:
    """For a call that leads to checkpoints."""
    for module, use in _uses(draft):
        if not is_written and _is_test(draft, module, use):
            edit = Replace(use, repr((text_of(use) or "").removesuffix(".meta") + ".index"))
            if edit not in draft.edits[module.path]:
                draft.edit(use, edit, works_in_graph_mode=True)
        elif _reads_another_model(draft, module, use):
            continue
        elif not is_written or _may_miss_something(draft, module):
            reason = f"{module.path.name} may need the `.meta` file of this checkpoint as a graph wrote it"
            draft.refuse(Obstacle.META_GRAPH, call, reason)


def _uses(draft: Draft) -> list[tuple[Module, ast.expr]]:
    project = draft.project
    found = ((m, use) for m in project.modules.values() for use in uses_of_meta_files(project, m))
    return [(module, use) for module, use in found if EXPORT not in map(called_word, ancestors(use))]


def _is_test(draft: Draft, module: Module, use: ast.expr) -> bool:
    """Whether it only asks for the file, and can ask for the `.index` file as well."""
    is_tested = isinstance(use, ast.Constant) and is_only_tested(use) and module.tree in draft.facts.modules
    return is_tested and not any(map(is_first_format, draft.roles.nodes))


def _reads_another_model(draft: Draft, reader: Module, use: ast.expr) -> bool:
    """Whether a script imports one graph, and then asks for a name that these programs cannot give."""
    imports = [node for node in reader.nodes if called_word(node) in _READERS]
    if len(imports) != 1 or statement_of(imports[0]) is not statement_of(use):
        return False
    plain = (line for line in block_of(statement_of(use)) if isinstance(line, ast.Assign))
    finders = (node for line in plain for node in ast.walk(line) if called_word(node) in _FINDERS)
    names = (text_of(given(call, 0, "name")) for call in finders if isinstance(call, ast.Call))
    return any(name and not may_be_given(draft, name) for name in names)


def _may_miss_something(draft: Draft, reader: Module) -> bool:
    project = draft.project
    modules = loaded_with(project, reader)
    nodes = [node for module in modules if module.parses for node in module.nodes]
    words = {last_word(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
    words |= {node.arg or "" for node in nodes if isinstance(node, ast.keyword)}
    if words.isdisjoint(_READERS):
        return not words.isdisjoint(_OF_ALL)
    used = (name for call in draft.roles.calls for name in draft.roles.names(call))
    has_iterator = any(Sort.ITERATOR in draft.facts.sorts(call) for call in draft.roles.calls)
    if has_iterator or words & (_OF_ALL | _OF_MORE) or any(map(_NOT_WRITTEN.match, used)):
        return True
    added = {text_of(given(call, 0, "name")) for call in draft.roles.calls_of("add_to_collection")} - {None}
    asked = (given(node, 0, "key", "name") for node in nodes if called_word(node) in _COLLECTORS)
    if not all(text_of(key) in added or last_word(key).endswith("_VARIABLES") for key in asked):
        return True
    known = kept_names(draft)
    return not all(is_kept(text_of(node), known) for node in nodes if _is_name(node))


def _is_name(node: ast.AST) -> bool:
    """Whether it may name a tensor or an operation."""
    above = parent(node)
    call = parent(above) if isinstance(above, ast.keyword | ast.List | ast.Tuple) else above
    if not isinstance(node, ast.expr) or isinstance(call, ast.Call) and node is call.func:
        return False
    text = text_of(node)
    is_fetched = text is not None and called_word(call) == "run"
    return called_word(call) in _FINDERS or is_fetched or bool(text and _TENSOR_NAME.fullmatch(text))
