"""An Estimator that exports gets the methods for it, and its placeholders become the export's inputs."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.estimators.iterators import with_callees
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.core.edits import Replace
from tf1migrate.core.imports import support

_INPUTS = {"placeholder": "receiver_tensor", "placeholder_with_default": "receiver_tensor_or"}
_RECEIVERS = ("ServingInputReceiver", "TensorServingInputReceiver")
_FROM_DESCRIPTIONS = "build_raw_serving_input_receiver_fn"


def rewrite_exports(draft: Draft) -> None:
    _rewrite_inputs(draft)
    used = [m for module in draft.facts.modules.values() for m in mentions(draft.project, module)]
    has_method = any(
        getattr(node, "attr", "") in ("export_saved_model", "export_savedmodel") for node in draft.roles.nodes
    )
    if has_method or any(mention.name.spelling.startswith("estimator_exporters.") for mention in used):
        for mention in used:
            if (form := form_of(mention)) and form.is_estimator:
                draft.edit(
                    mention.node, Replace(mention.node, f"{support('estimator_exports')}.{form.member}")
                )
                draft.removed.add(mention.node)


def _rewrite_inputs(draft: Draft) -> None:
    calls = draft.roles.calls
    traced = with_callees(draft, {function_of(call) for call in calls if called_word(call) in _RECEIVERS})
    is_raw = any(called_word(call) == _FROM_DESCRIPTIONS for call in calls)
    for name, member in _INPUTS.items():
        for call in draft.roles.calls_of(name):
            if function_of(call) in traced or is_raw and _is_only_kept(draft, call):
                edit = Replace(call.func, f"{support('serving')}.{member}")
                draft.edit(call.func, edit, works_in_graph_mode=True)
            else:
                draft.refuse(Obstacle.FEEDS, call, "outside graph mode only an Estimator's export is fed")


def _is_only_kept(draft: Draft, node: ast.AST) -> bool:
    """Whether it goes into a dict, and no operation takes it on the way."""
    above = parent(node)
    if isinstance(above, ast.Assign) and isinstance(target := above.targets[0], ast.Name):
        return all(_is_only_kept(draft, read) for read in draft.facts.reads_of(target))
    is_item = isinstance(above, ast.Assign) and isinstance(above.targets[0], ast.Subscript)
    is_keyword = isinstance(above, ast.keyword) and called_word(parent(above)) == "dict"
    return is_item or is_keyword or isinstance(above, ast.Dict | ast.DictComp)
