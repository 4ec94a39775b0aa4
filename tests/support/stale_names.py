"""Prints the definitions of tf-slim that reach a name which TensorFlow lacks, before and after the fixes."""

import ast
import importlib
import inspect
import json
import os
import pkgutil
from types import ModuleType

os.environ["TF_USE_LEGACY_KERAS"] = "1"


def resolve(node, module):
    if isinstance(node, ast.Name):
        return vars(module).get(node.id)
    owner = resolve(node.value, module) if isinstance(node, ast.Attribute) else None
    return getattr(owner, node.attr) if isinstance(owner, ModuleType) else None


def stale(modules):
    broken, reaches = set(), {}
    for module in modules:
        for definition in ast.parse(inspect.getsource(module)).body:
            if isinstance(definition, ast.FunctionDef | ast.ClassDef):
                key = module.__name__, definition.name
                for node in ast.walk(definition):
                    try:
                        found = resolve(node, module)
                    except (AttributeError, ImportError):
                        broken.add(key)
                    else:
                        target = getattr(found, "__module__", ""), getattr(found, "__name__", "")
                        reaches.setdefault(key, set()).add(target)
    while more := {key for key, targets in reaches.items() if targets & broken} - broken:
        broken |= more
    return sorted(name for _, name in broken)


def main():
    from tf1migrate.support import slim_fixes

    found = pkgutil.walk_packages(importlib.import_module("tf_slim").__path__, "tf_slim.")
    modules = [importlib.import_module(m.name) for m in found if not m.ispkg and "test" not in m.name]
    before = stale(modules)
    slim_fixes.apply()
    print(json.dumps([before, stale(modules)]))


if __name__ == "__main__":
    main()
