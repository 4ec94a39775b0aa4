"""What keeps a module from running over the store. Whatever is not known to run there counts."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, Route, mentions
from tf1migrate.catalog.symbols import Kind, Needs
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import SUPPORT

# Members of TF1's variables, scopes, optimizers, shapes and Estimators that their successors lack.
_GRAPH_MEMBERS = {
    *("op", "graph", "initializer", "initialized_value", "initial_value", "eval", "value", "dims"),
    *("scatter_add", "scatter_sub", "scatter_update", "scatter_nd_update", "get_variable", "get_collection"),
    *(
        "partitioner",
        "caching_device",
        "set_caching_device",
        "set_partitioner",
        "set_custom_getter",
        "set_dtype",
    ),
    *("get_slot", "get_slot_names", "variables", "export_saved_model", "export_savedmodel"),
}
# Libraries that are known to make no TensorFlow variables, and TensorFlow's own, whose uses are checked.
_NO_GRAPHS = {
    *("numpy", "scipy", "pandas", "sklearn", "skimage", "matplotlib", "PIL", "cv2", "h5py", "imageio"),
    *("absl", "six", "tqdm", "yaml", "easydict", "regex", "nltk", "jieba", "sentencepiece", "gensim"),
    *("tensorflow", "tensorflow_estimator", "tf_slim"),
}
_GRAPH_KEYWORDS = {"host_call", "gate_gradients", "aggregation_method", "grad_loss", "seed"}
_OPTIMIZER_INTERNALS = re.compile(
    r"_(resource_)?apply_(dense|sparse)|_create_slots|_zeros_slot|_lr(_t)?|_learning_rate"
)
_USES_SCOPES = re.compile(
    r"(?i)(?!initializers\.).*(variable(?!s_initializer)|optimizer|movingaverage|template|feature_column|warm_start)"
)
_UNLIKE_IN_A_TRACE = re.compile(r"keras|.*check_numerics|.*verify_tensor|lookup\.|random\.set_|Graph$")


class Obstacle(NamedTuple):
    place: Location
    reason: str


@per_module
def to_tracing(project: Project, module: Module) -> list[Obstacle]:
    """Why a program that loads this module cannot leave graph mode."""
    found = [
        Obstacle(module.location(m.node), f"`{_shown(m)}` {why}")
        for m in _uses(project, module)
        if (why := _untraceable(m))
    ]
    found += (
        Obstacle(module.location(s), "this library may build on TF1's graphs")
        for s in _add_ons(project, module)
    )
    return [*found, *(_graph_members(project, module) if mentions(project, module) else ())]


@per_module
def to_sharing(project: Project, module: Module) -> list[Obstacle]:
    """Why a script that stays in graph mode cannot have its scopes and variables in the store."""
    found = []
    for mention in _uses(project, module):
        form, symbol = form_of(mention), mention.name.symbol
        if form and form.works_in_graph_mode:
            why = (
                form.refusal(mention) or _hidden_scope_user(project, module, mention)
                if form.uses_scopes
                else None
            )
        elif mention.name.route is Route.SUPPORT:
            source = mention.name.support and mention.name.support[0]
            why = "keeps its variables in the graph" if not form and source and not source.is_native else None
        else:
            uses_scopes = symbol and (symbol.needs is not Needs.NOTHING or _USES_SCOPES.match(symbol.name))
            why = (
                "keeps its variables in the graph"
                if uses_scopes or form and form.member != "Scaffold"
                else None
            )
        found += [Obstacle(module.location(mention.node), f"`{_shown(mention)}` {why}")] if why else []
    return found


def is_assertion(mention: Mention) -> bool:
    symbol = mention.name.symbol
    return symbol is not None and symbol.kind is Kind.EFFECT and "assert" in symbol.name.lower()


def _uses(project: Project, module: Module) -> Iterator[Mention]:
    """An alias of a module is judged where it is used, and a name that is blocked fails only there."""
    for mention in mentions(project, module):
        is_alias = (
            isinstance(parent(mention.node), ast.Assign)
            and mention.name.symbol
            and mention.name.symbol.is_module
        )
        if not is_alias and mention.name.route is not Route.CONTRIB:
            yield mention


def _untraceable(mention: Mention) -> str | None:
    name, symbol = mention.name, mention.name.symbol
    if form := form_of(mention):
        refusal = form.refusal(mention)
        return refusal and f"outside graph mode {refusal}"
    if name.route is Route.SUPPORT:
        is_fit = (
            name.support and name.support[0].is_native and name.support[0].name not in ("lookup", "seeds")
        )
    elif name.route in (Route.BARE, Route.V2) and symbol is None:
        is_fit = not _UNLIKE_IN_A_TRACE.match(name.spelling) and not name.spelling.endswith("_function")
    else:
        is_public = (
            name.route in (Route.BARE, Route.V2) and symbol and not _UNLIKE_IN_A_TRACE.match(symbol.name)
        )
        is_fit = (
            is_public
            and symbol
            and (
                symbol.kind in (Kind.HOST, Kind.PURE, Kind.RANDOM)
                or symbol.name.startswith(
                    (
                        "data.",
                        "distribute.cluster_resolver.",
                        "control_dependencies",
                        "group",
                        "no_op",
                        "name_scope",
                        "device",
                    )
                )
                or symbol.name.endswith("_initializer")
                or is_assertion(mention)
                and mention.call is not None
            )
        )
    return None if is_fit else "has no form outside graph mode yet"


def _graph_members(project: Project, module: Module) -> Iterator[Obstacle]:
    names = names_of(project, module)
    for word, attributes in module.index.attributes.items():
        for node in attributes if word in _GRAPH_MEMBERS or _OPTIMIZER_INTERNALS.fullmatch(word) else ():
            owner = ast.unparse(node.value)
            is_plain = (
                word in _GRAPH_MEMBERS and (owner == "self" or owner.endswith("_list")) or names.resolve(node)
            )
            if not is_plain:
                yield Obstacle(module.location(node), f"`.{word}` may be something that only graph mode has")
    for node in module.nodes:
        if (
            isinstance(node, ast.keyword)
            and node.arg in _GRAPH_KEYWORDS
            and getattr(node.value, "value", 0) is not None
        ):
            yield Obstacle(module.location(node), f"`{node.arg}=` works otherwise outside graph mode")
        elif isinstance(node, ast.Global | ast.Nonlocal):
            yield Obstacle(module.location(node), "model code runs more than once, and this may keep count")
        elif isinstance(node, ast.FunctionDef) and _OPTIMIZER_INTERNALS.fullmatch(node.name):
            yield Obstacle(module.location(node), f"only TF1's own optimizers call `{node.name}`")


def _add_ons(project: Project, module: Module) -> Iterator[ast.stmt]:
    """The imports of libraries that may build graphs of their own."""
    for statement in module.index.imports:
        names = (
            [statement.module or ""]
            if isinstance(statement, ast.ImportFrom)
            else [a.name for a in statement.names]
        )
        packages = {name.partition(".")[0] for name in names if not name.endswith(SUPPORT)}
        unknown = packages - _NO_GRAPHS - sys.stdlib_module_names
        if not getattr(statement, "level", 0) and any(not project.find(module, name) for name in unknown):
            yield statement


def _hidden_scope_user(project: Project, module: Module, mention: Mention) -> str | None:
    """Another library's variables would no longer be named after a scope that the store keeps."""
    block = parent(parent(mention.call) or mention.node) if mention.call else None
    if not isinstance(block, ast.With) or not any(_add_ons(project, module)):
        return None
    names = names_of(project, module)
    calls = (node for node in ast.walk(block) if isinstance(node, ast.Call))
    if all((names.resolve(call.func) or "").startswith("tensorflow.") for call in calls):
        return None
    return "may hold variables of another library"


def _shown(mention: Mention) -> str:
    name = mention.name
    return f"tf1_support.{name.spelling}" if name.route is Route.SUPPORT else f"tf.{name.spelling}"
