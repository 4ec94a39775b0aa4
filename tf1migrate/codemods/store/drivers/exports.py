"""SavedModels and graph files, from the model's trace in place of a Session's graph."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import called_word, given, is_spread, named_arguments, text_of
from tf1migrate.analysis.points_to.managers import BUILDER, FREEZE
from tf1migrate.analysis.points_to.tensorflow import TENSOR_INFO
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import ancestors, function_of, parent
from tf1migrate.analysis.tf_references import mentioning_symbols
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.files import drop
from tf1migrate.codemods.store.drivers.tensor_names import is_kept, kept_names
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.imports import support

_ADDING = ("sess", "tags", "signature_def_map", "assets_collection", "legacy_init_op", "clear_devices")
_SIMPLE = ("session", "export_dir", "inputs", "outputs", "legacy_init_op")
_FREEZING = ("sess", "input_graph_def", "output_node_names")
_STAY = {"tags", "signature_def_map", "export_dir", "inputs", "outputs", "output_node_names"}
_GO = {"sess", "session", "input_graph_def", "clear_devices", "strip_default_attrs"}
_OF_A_TENSOR = re.compile(r"\w+\.(op\.name|name\[:-2\]|name\.split\(':'\)\[0\])")
_FORWARD_ONLY = "this file now has the model's forward pass, and nothing that trains, initializes or saves it"


def rewrite_exports(draft: Draft) -> None:
    """Call this after `rewrite_files`, and before the Sessions go."""
    roles = draft.roles
    for call in roles.calls_of(TENSOR_INFO):
        if tensor := given(call, 0, "tensor"):
            draft.edit(call, Replace(call, hole(tensor)))
            draft.removed.add(call.func)
    for call in roles.calls_of("saved_model.simple_save"):
        _keep_arguments(draft, call, _SIMPLE)
    for node in (node for node in roles.nodes if isinstance(node, ast.Attribute)):
        if BUILDER in draft.facts.values.get(node.value, ()):
            _use_of_builder(draft, node)
    for call in roles.calls_of(FREEZE):
        _freeze(draft, call)
    for call in roles.calls_of("io.write_graph"):
        _write_graph(draft, call)


def _use_of_builder(draft: Draft, member: ast.Attribute) -> None:
    call = parent(member)
    if member.attr == "add_meta_graph_and_variables" and isinstance(call, ast.Call):
        _keep_arguments(draft, call, _ADDING)
        if draft.facts.sorts(given(call, 2, "signature_def_map")) != {Sort.DICT}:
            _check_store(draft, call)
    elif member.attr != "save":
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, member, f"`.{member.attr}` needs the graph")


def _keep_arguments(draft: Draft, call: ast.Call, positional: tuple[str, ...]) -> None:
    if is_spread(call) or len(call.args) > len(positional):
        draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, "these arguments cannot be told apart")
    for position, (name, value) in enumerate(named_arguments(call, positional)):
        found = draft.facts.sorts(value)
        fills_tables = name.endswith("_op") and found - {Sort.NONE} == {Sort.INITIALIZER}  # a load does that
        if name not in _STAY and (name in _GO or fills_tables or found == {Sort.NONE}):
            drop(draft, call, position if value in call.args else -1, name)
        elif name not in _STAY:
            draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, value, f"`{name}` has no form outside graph mode")


def _freeze(draft: Draft, call: ast.Call) -> None:
    _keep_arguments(draft, call, _FREEZING)
    _check_store(draft, call)
    names, known = _texts(draft, given(call, 2, "output_node_names")), kept_names(draft)
    if not _is_the_graph(draft, given(call, 1, "input_graph_def")):
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, call, "it is not known which graph this freezes")
    elif not names or not all(is_kept(name, known) for name in names):
        reason = "outside graph mode this needs names that the source gives, as `tf.identity` does"
        draft.refuse(Obstacle.FETCHES, call, reason)
    elif any("lookup." in name for one in draft.roles.calls for name in draft.roles.names(one)):
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, call, "outside graph mode a frozen graph has no tables")


def _write_graph(draft: Draft, call: ast.Call) -> None:
    graph = given(call, 0, "graph_or_graph_def")
    if not graph or not _is_the_graph(draft, graph):
        return
    _check_store(draft, call)
    is_text = getattr(given(call, 3, "as_text") or ast.Constant(True), "value", None) is True
    importers = mentioning_symbols(draft.project, ("graph_util.import_graph_def",))
    readers = [module for module in importers if not is_text or "text_format" in module.index.reads]
    for module in [*readers, *mentioning_symbols(draft.project, ("python.tools.freeze_graph",))][:1]:
        reason = f"{module.path.name} may need the operations that train, which only a graph can write"
        draft.refuse(Obstacle.META_GRAPH, call, reason)
    draft.edit(graph, Replace(graph, f"{support('graph_files')}.forward_pass()"))
    draft.removed.add(graph)
    draft.reviews.append((call, _FORWARD_ONLY, "graph file"))


def _check_store(draft: Draft, call: ast.Call) -> None:
    """With no step to go by, the call takes the model of the store whose block it is in."""
    lasting = [graph for graph in draft.roles.calls_of("Graph") if not _ends_with_its_session(draft, graph)]
    if lasting and not _is_in_a_store(draft, call, frozenset()):
        draft.refuse(Obstacle.SESSION_SETUP, call, "it is not known which graph this is")


def _ends_with_its_session(draft: Draft, graph: ast.Call) -> bool:
    """`with Session(graph=Graph()):`"""
    item = next((above for above in ancestors(graph) if isinstance(above, ast.withitem)), None)
    return item is not None and Sort.SESSION in draft.facts.sorts(item.context_expr)


def _is_in_a_store(draft: Draft, node: ast.AST, seen: frozenset[ast.AST | None]) -> bool:
    blocks = (above for above in ancestors(node) if isinstance(above, ast.With))
    entered = (inner for block in blocks for item in block.items for inner in ast.walk(item))
    graphs = (value for inner in entered for value in draft.facts.values.get(inner, ()))
    if any(value.sort is Sort.GRAPH and value.at for value in graphs):
        return True
    function = function_of(node)
    calls = [] if function in seen else draft.facts.calls_to(function)
    return bool(calls) and all(_is_in_a_store(draft, call, seen | {function}) for call in calls)


def _is_the_graph(draft: Draft, node: ast.AST | None) -> bool:
    return draft.facts.sorts(node) == {Sort.GRAPH}


def _assigned(draft: Draft, node: ast.AST | None) -> ast.AST | None:
    """The value of a name that is assigned in one place."""
    statements = [parent(binding) for binding in draft.facts.reaching.get(node, ())] if node else []
    return statements[0].value if len(statements) == 1 and isinstance(statements[0], ast.Assign) else node


def _texts(draft: Draft, node: ast.AST | None) -> list[str]:
    """Those of `["a", "b"]` or `"a,b".split(",")`. One that is not known is empty."""
    node = _assigned(draft, node)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and called_word(node) == "split":
        return (text_of(_assigned(draft, node.func.value)) or "").split(text_of(given(node, 0, "sep")))
    return [_name(draft, _assigned(draft, item)) or "" for item in getattr(node, "elts", ())]


def _name(draft: Draft, node: ast.AST | None) -> str | None:
    """A text, or `y.op.name` after `y = tf.identity(x, name="y")`."""
    if node is None or not _OF_A_TENSOR.fullmatch(ast.unparse(node)):
        return text_of(node)
    made = _assigned(draft, next(inner for inner in ast.walk(node) if isinstance(inner, ast.Name)))
    return (
        text_of(given(made, -1, "name")) if isinstance(made, ast.Call) and draft.roles.names(made) else None
    )
