"""The TF1 names that only a driver has."""

from __future__ import annotations

import ast
from functools import cache

from tf1migrate.analysis.origins import called_word, given
from tf1migrate.analysis.points_to.tensorflow import PLACEHOLDERS, SESSIONS, TENSOR_INFO
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, mentions
from tf1migrate.catalog import support as catalog
from tf1migrate.catalog.symbols import canonical, lookup
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers import managed
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.meta_files import writes_meta_files
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.imports import TF, support

_FORMS = {
    "RunMetadata": "profiles.Profile",
    "RunOptions": "profiles.Options",
    "Summary": "summary_files.Summary",
    "data.Iterator.from_string_handle": "iterators.from_string_handle",
    "data.Iterator.from_structure": "iterators.from_structure",
    "data.make_initializable_iterator": "iterators.initializable",
    "data.make_one_shot_iterator": "iterators.one_shot",
    "global_variables_initializer": "initialization.global_variables_initializer",
    "graph_util.convert_variables_to_constants": "graph_files.frozen",
    "initialize_all_tables": "initialization.tables_initializer",
    "initialize_all_variables": "initialization.global_variables_initializer",
    "initialize_local_variables": "initialization.local_variables_initializer",
    "initialize_variables": "initialization.variables_initializer",
    "local_variables_initializer": "initialization.local_variables_initializer",
    "saved_model.Builder": "model_exports.Builder",
    "saved_model.build_signature_def": "signatures.Signature",
    "saved_model.classification_signature_def": "signatures.classification_signature_def",
    "saved_model.predict_signature_def": "signatures.predict_signature_def",
    "saved_model.regression_signature_def": "signatures.regression_signature_def",
    "saved_model.simple_save": "model_exports.simple_save",
    "summary.FileWriter": "summary_files.FileWriter",
    "tables_initializer": "initialization.tables_initializer",
    "train.Saver": "savers.Saver",
    "train.summary_iterator": "summary_files.events_in",
    "variables_initializer": "initialization.variables_initializer",
}
_OF_CONSTANTS = ("python.saved_model.signature_constants", "python.saved_model.tag_constants")
_TIMELINE = ("python.client.timeline", "Timeline")
# Other modules of this package rewrite the calls of these.
_CALLED = {
    *(*PLACEHOLDERS, *SESSIONS, "get_default_session", "train.global_step", "ConfigProto", "GPUOptions"),
    *managed.NAMES,
    *("enable_resource_variables", TENSOR_INFO),
    *("Graph", "get_default_graph", "reset_default_graph"),
}


def is_of_a_driver(mention: Mention) -> bool:
    symbol = mention.name.symbol
    is_called = symbol and symbol.name in _CALLED and mention.call
    return bool(_form(mention) or is_called or _is_format(mention) or public_spelling(mention))


def public_spelling(mention: Mention) -> str | None:
    """For a member of one of the private modules that tutorials import."""
    module, _, member = mention.name.written.rpartition(".")
    if module in _OF_CONSTANTS and (symbol := lookup(f"saved_model.{member}")) and member.isupper():
        return None if member.endswith("_OP_KEY") else f"{TF}.{symbol.name}"
    return f"{support('profiles')}.Timeline" if (module, member) == _TIMELINE else None


def replace_names(draft: Draft) -> None:
    for module in draft.facts.modules.values():
        for mention in mentions(draft.project, module):
            if draft.is_gone(mention.node):
                continue
            if code := public_spelling(mention):
                is_whole = mention.is_aliased and not isinstance(parent(mention.node), ast.Attribute)
                node = mention.node if is_whole else parent(mention.node) or mention.node
                draft.edit(node, Replace(node, code))
            elif _is_format(mention):
                draft.refuse(Obstacle.GRAPH_ONLY_CALL, mention.node, "this is of use only to TF1's saver")
            elif form := _form(mention):
                _replace(draft, mention, *form.split("."))


def _spec_of(call: ast.Call) -> ast.expr | None:
    """The `d.element_spec` that the arguments of `from_structure` were both taken from."""
    sources = [
        given(a, 1, "") if called_word(a) == "map_structure" and isinstance(a, ast.Call) else None
        for a in call.args
    ]
    texts = {ast.unparse(source) if source else "" for source in sources}
    is_one = len(sources) == 2 and len(texts) == 1 and texts.pop().endswith(".element_spec")
    return sources[0] if is_one and not call.keywords else None


def _replace(draft: Draft, mention: Mention, module: str, member: str) -> None:
    if member == "from_structure" and mention.call and (spec := _spec_of(mention.call)):
        draft.edit(mention.call, Replace(mention.call, f"{support(module)}.Iterator({hole(spec)})"))
        draft.called_forms[mention.call] = "Iterator"
        return
    if call := mention.call:
        draft.called_forms[mention.node] = member
        kept = ast.Call(
            call.func,
            *([item for item in items if item not in draft.removed] for items in (call.args, call.keywords)),  # type: ignore[arg-type]
        )
        if refused := catalog.modules()[module].refused_argument(member, kept):
            reason = f"`tf.{mention.name.spelling}` outside graph mode does not take {refused}"
            draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, reason)
    if (
        not mention.is_aliased
        or mention.root.id not in draft.facts.module_of(mention.node).index.aliases
        or _is_imported(draft, mention)
    ):
        if member == "Saver" and writes_meta_files(draft):
            module = "meta_savers"
            draft.called_forms.pop(mention.node, None)
        draft.edit(mention.node, Replace(mention.node, f"{support(module)}.{member}"))


def _is_imported(draft: Draft, mention: Mention) -> bool:
    """An alias that is assigned changes there."""
    return all(isinstance(binding, ast.alias) for binding in draft.facts.reaching.get(mention.root, ()))


def _form(mention: Mention) -> str | None:
    symbol = mention.name.symbol
    return _forms_by_symbol().get(symbol.name) if symbol else None


@cache
def _forms_by_symbol() -> dict[str, str]:
    return {canonical(name): form for name, form in _FORMS.items()}


def _is_format(mention: Mention) -> bool:
    """`tf.train.SaverDef.V2`"""
    return mention.name.written.endswith(("SaverDef.V1", "SaverDef.V2"))
