"""The member of tf1_support that takes the place of each graph symbol, once variables are in the store."""

from __future__ import annotations

import ast
from functools import cache
from typing import NamedTuple

from tf1migrate.analysis.origins import is_spread
from tf1migrate.analysis.tf_references import Mention, Route
from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import lookup

# Each name that a module exports stands for the same name in these namespaces.
_NAMESPACES = {
    "variables": ("", "train."),
    "initializers": ("", "train."),
    "training": ("", "train.", "tpu."),
    "schedules": ("train.",),
    "layers": ("layers.",),
    "metrics": ("metrics.",),
    "summaries": ("summary.",),
}
_OTHERS = {
    "contrib.layers.layer_norm": ("layers", "layer_norm"),
    "contrib.slim.layer_norm": ("layers", "layer_norm"),
    "train.Scaffold": ("native_estimators", "Scaffold"),
    "estimators.Estimator": ("native_estimators", "Estimator"),
    "tpu_estimators.TPUEstimator": ("native_estimators", "TPUEstimator"),
}
_SCOPED = (
    "variable_scope",
    "get_variable",
    "get_variable_scope",
    "get_or_create_global_step",
    "VariableScope",
)
_CONSTANTS = ("AUTO_REUSE", "GraphKeys", "Optimizer", "VariableScope")  # of use without being called


class Form(NamedTuple):
    module: support.SupportModule
    member: str

    @property
    def is_estimator(self) -> bool:
        return self.member.endswith("Estimator")

    @property
    def works_in_graph_mode(self) -> bool:
        return self.module.name != "native_estimators" and self.member != "init_from_checkpoint"

    @property
    def uses_scopes(self) -> bool:
        """If not, TF1's own form can stay in a script that remains in graph mode."""
        return self.module.name == "layers" or self.member in _SCOPED or self.member.endswith("Optimizer")

    def refusal(self, mention: Mention) -> str | None:
        """Why it cannot stand for this use."""
        rest = mention.name.written[len(mention.name.spelling) :].split(".")[1:2]
        if self.member in _CONSTANTS and not mention.call:
            definition = (s for s in self.module.tree.body if getattr(s, "name", "") == self.member)
            known = {node.id for s in definition for node in ast.walk(s) if isinstance(node, ast.Name)}
            return f"has no `{rest[0]}`" if rest and rest[0] not in {*known, "__init__"} else None
        if mention.call is None:
            return "is passed on, so that its arguments cannot be checked"
        if is_spread(mention.call):
            return "is given arguments by `*` or `**`, which cannot be checked"
        refused = self.module.refused_argument(self.member, mention.call)
        return refused and f"does not take {refused}"


def form_of(mention: Mention) -> Form | None:
    name = mention.name
    key = name.symbol.name if name.symbol and name.route is not Route.SUPPORT else name.spelling
    return _forms().get(key)


@cache
def _forms() -> dict[str, Form]:
    modules = support.modules()
    names = {
        start + member: (module, member)
        for module, starts in _NAMESPACES.items()
        for start in starts
        for member in modules[module].public_names
        if lookup(start + member)
    }
    return {
        symbol.name if (symbol := lookup(name)) else name: Form(modules[module], member)
        for name, (module, member) in (names | _OTHERS).items()
    }
