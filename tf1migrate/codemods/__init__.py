"""Turn facts into plans. Every module here that creates a `Rule` is found by `all_rules`."""

from __future__ import annotations

import importlib
import pkgutil

from tf1migrate.core.rules import REGISTRY, Rule


def all_rules() -> dict[str, Rule]:
    for found in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(found.name)
    return dict(sorted(REGISTRY.items()))
