"""Which attributes of its object a method may set, from its text alone."""

from __future__ import annotations

import ast
from typing import Any

from tf1migrate.analysis.interpreter.values import Class, Function


def attributes_set_by(method: Function, cls: Class) -> list[str]:
    """On any branch, and through any other method of the class that it names."""
    stored: set[str] = set()
    methods = [method]
    for one in methods:
        stores, named = _attributes_in(one.node)
        stored |= stores
        for slots in (base.body.slots for base in cls.lineage()):
            others = {slots[name].value for name in named & slots.keys()}.difference(methods)
            methods += [other for other in others if isinstance(other, Function)]
    return sorted(stored)


def _attributes_in(method: Any) -> tuple[set[str], set[str]]:
    """Those that it sets on its first parameter, and all that it names."""
    if "attributes" not in method.__dict__:
        own = [parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args)][:1]
        found = [node for node in ast.walk(method) if isinstance(node, ast.Attribute)]
        stores = [n for n in found if not isinstance(n.ctx, ast.Load) and getattr(n.value, "id", "") in own]
        method.__dict__["attributes"] = {n.attr for n in stores}, {n.attr for n in found}
    stored, named = method.__dict__["attributes"]
    return stored, named
