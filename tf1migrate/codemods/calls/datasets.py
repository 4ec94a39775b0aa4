"""Dataset attributes that are gone."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import call_of, last_word, taker_of
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.arguments import refit
from tf1migrate.codemods.calls.call import Call, plan, plan_edits, rewrites_call
from tf1migrate.codemods.calls.callers import KEEP_ELEMENTS
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    bindings,
    called,
    is_repeatable,
    project_uses,
    results,
    tf_name,
)
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.codemods.calls.vocabulary import nodes_named
from tf1migrate.core.edits import Plan, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

ELEMENT_SPEC = Rule(
    "element-spec",
    "output_shapes, output_types and output_classes are read from element_spec.",
    "A TF2 dataset has none of the three. padded_batch now takes the dataset's own shapes by default.",
    before="dataset.padded_batch(32, dataset.output_shapes)",
    after="dataset.padded_batch(32)",
)

_FIELDS = {"output_shapes": "shape", "output_types": "dtype", "output_classes": "value_type"}
_PADDED_BATCH = ("batch_size", "padded_shapes", "padding_values", "drop_remainder")


@rewrites_call(ELEMENT_SPEC, *(f"data.get_{name}" for name in _FIELDS))
def get_output(call: Call) -> str | None:
    if _padded_batch_of(call.file, call.node):
        return None
    dataset = call[next(iter(call.arguments), "")]
    return _from_spec(dataset, call.short_name.removeprefix("get_"))


@scans_file
def output_attributes(file: File) -> list[Plan]:
    plans = []
    attributes = file.module.index.attributes
    for name in _FIELDS:
        for node in attributes.get(name, ()):
            if _is_output_attribute(file, node) and not _padded_batch_of(file, node):
                code = _from_spec(hole(node.value), name)
                plans.append(plan(ELEMENT_SPEC, file, node, code, f"{name} is now read from element_spec"))
    getters = map(call_of, attributes.get("get_output_shapes", ()))
    for shapes in (*attributes.get("output_shapes", ()), *filter(None, getters)):
        if found := _padded_batch_of(file, shapes):
            call, arguments = found
            targets = {node: None if node is shapes else name for name, node in arguments.items()}
            message = "padded_batch now has its TF2 form: it pads to the dataset's own shapes by default"
            plans.append(plan_edits(ELEMENT_SPEC, file, call, refit(call, targets, _PADDED_BATCH), message))
    return plans


def _from_spec(dataset: str, name: str) -> str:
    return f"{TF}.nest.map_structure(lambda spec: spec.{_FIELDS[name]}, {dataset}.element_spec)"


def _is_output_attribute(file: File, node: ast.Attribute) -> bool:
    if not isinstance(node.ctx, ast.Load):
        return False
    if is_dataset(file, node.value):
        return True
    word = last_word(node.value)
    project = file.names.project
    is_set = any(isinstance(getattr(n, "ctx", None), ast.Store) for _, n in nodes_named(project, node.attr))
    is_own = word in ("self", "cls") or project.defines(node.attr) or is_set
    return file.is_tf1 and not is_own and project_uses(file, r"data|\w*Dataset\w*")


def _padded_batch_of(file: File, shapes: ast.expr) -> tuple[ast.Call, dict[str, ast.expr]] | None:
    """The padded_batch call that is given its own dataset's shapes by this expression."""
    node = taker_of(shapes)
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return None
    arguments = bind(_PADDED_BATCH, node) if node.func.attr == "padded_batch" else None
    if not arguments or arguments.get("padded_shapes") is not shapes:
        return None
    owner = None
    if isinstance(shapes, ast.Attribute) and shapes.attr == "output_shapes":
        owner = shapes.value
    elif isinstance(shapes, ast.Call) and called(file, shapes) == "get_output_shapes" and shapes.args:
        owner = shapes.args[0]
    dataset = node.func.value
    while isinstance(dataset, ast.Call) and last_word(dataset.func) in KEEP_ELEMENTS:
        dataset = getattr(dataset.func, "value", dataset.func)
    if owner is None or not is_repeatable(owner) or ast.dump(owner) != ast.dump(dataset):
        return None
    return node, arguments


def is_dataset(file: File, node: ast.expr, seen: set[ast.AST] | None = None) -> bool:
    """Whether an expression plainly goes back to a tf.data source. Its iterators count too."""
    seen = set() if seen is None else seen
    if node in seen or len(seen) > DEPTH**2:
        return False
    seen.add(node)
    while isinstance(node, ast.Call) and not tf_name(file, node.func):
        if isinstance(node.func, ast.Attribute):
            node = node.func.value
        else:
            return any(is_dataset(file, r, seen) for r in results(file, node.func) or ())
    if isinstance(node, ast.Call):
        return tf_name(file, node.func).startswith(("data.", "contrib.data."))
    if not isinstance(node, ast.Name):
        return False
    sources = (parent(target) for target in bindings(file, node))
    around = {node, *ancestors(node)}
    values = (s.value for s in sources if isinstance(s, ast.Assign) and s.value not in around)
    return any(is_dataset(file, value, seen) for value in values)
