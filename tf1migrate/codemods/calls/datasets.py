"""Dataset attributes that are gone, and the order of a seeded shuffle."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.modes import entry_points_of, runs_in_graph_mode
from tf1migrate.analysis.scopes import ancestors, function_of, parent, statement_of
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.arguments import refit
from tf1migrate.codemods.calls.call import Call, plan, plan_edits, rewrites_call
from tf1migrate.codemods.calls.callers import KEEP_ELEMENTS
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    bindings,
    call_of,
    called,
    is_none,
    is_repeatable,
    is_seeded,
    last_word,
    mentions,
    project_uses,
    results,
    tf_name,
)
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.codemods.calls.vocabulary import nodes_named
from tf1migrate.core.edits import Append, Plan, address, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

ELEMENT_SPEC = Rule(
    "element-spec",
    "output_shapes, output_types and output_classes are read from element_spec.",
    "A TF2 dataset has none of the three. padded_batch now takes the dataset's own shapes by default.",
    before="dataset.padded_batch(32, dataset.output_shapes)",
    after="dataset.padded_batch(32)",
)
SEEDED_SHUFFLE = Rule(
    "seeded-shuffle",
    "A seeded shuffle gives the same order each time the dataset is read.",
    "TF1 replays the order for each new iterator and TF2 shuffles again, so that a take/skip split into "
    "training and test data would overlap without an error.",
    before="dataset = dataset.shuffle(1000, seed=7)",
    after="dataset = dataset.shuffle(1000, seed=7, reshuffle_each_iteration=False)",
)

_FIELDS = {"output_shapes": "shape", "output_types": "dtype", "output_classes": "value_type"}
_PADDED_BATCH = ("batch_size", "padded_shapes", "padding_values", "drop_remainder")
_SHUFFLE = ("buffer_size", "seed", "reshuffle_each_iteration")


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
    above = parent(shapes)
    node = parent(above) if isinstance(above, ast.keyword) else above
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


@scans_file
def seeded_shuffles(file: File) -> list[Plan]:
    methods = file.module.index.attributes.get("shuffle", ())
    if not methods or not file.is_tf1 or not _may_run_eagerly(file):
        return []
    plans = []
    for method in methods:
        node = call_of(method)
        arguments = node and bind(_SHUFFLE, node)
        if not node or not arguments or "buffer_size" not in arguments or _SHUFFLE[2] in arguments:
            continue
        has_seed = "seed" in arguments and not is_none(arguments["seed"])
        is_foreign = isinstance(parent(node), ast.Expr) or file.names.resolve(method)
        is_ours = not is_foreign and (has_seed or is_dataset(file, method.value))
        if (has_seed or is_seeded(file)) and is_ours and not _may_repeat(file, node):
            message = "shuffle now has its TF2 form: each pass has the same order, as in TF1"
            edit = Append(node, "reshuffle_each_iteration=False")
            plans.append(plan_edits(SEEDED_SHUFFLE, file, node, [edit], message))
    return plans


def _may_run_eagerly(file: File) -> bool:
    project = file.names.project
    entries = entry_points_of(project, file.module) if file.graph_mode else []
    return not file.graph_mode or any(not runs_in_graph_mode(project, entry) for entry in entries)


def _may_repeat(file: File, shuffle: ast.Call) -> bool:
    """Whether `repeat` may follow. It reshuffles for each epoch in TF1 too."""
    pending: list[ast.expr] = [shuffle]
    seen = set(pending)
    for node in pending:
        while isinstance(method := parent(node), ast.Attribute) and (call := call_of(method)):
            if "repeat" in method.attr or (method.attr == "apply" and "repeat" in ast.unparse(call)):
                return True
            node = call
        fresh = [later for later in _goes_to(file, node) if later not in seen]
        seen.update(fresh)
        pending += fresh
        if _leaves_the_function(file, node) and _repeats_elsewhere(file, shuffle):
            return True
    return False


def _goes_to(file: File, node: ast.expr) -> Iterator[ast.expr]:
    statement = statement_of(node)
    if isinstance(statement, ast.Assign):
        in_loop = any(isinstance(above, ast.For | ast.While) for above in ancestors(statement))
        for target in (part for whole in statement.targets for part in ast.walk(whole)):
            if isinstance(target, ast.Name | ast.Attribute) and isinstance(target.ctx, ast.Store):
                for read in mentions(file, target):
                    is_later = read.lineno > (statement.end_lineno or 0)
                    if is_later or in_loop or function_of(read) is not function_of(statement):
                        yield read


def _leaves_the_function(file: File, node: ast.expr) -> bool:
    above = parent(node)
    is_own_argument = isinstance(above, ast.Call) and last_word(above.func) in ("iter", "list", "enumerate")
    is_followed = isinstance(above, ast.For | ast.comprehension | ast.Expr | ast.Attribute)
    is_named = isinstance(above, ast.Assign) and all(isinstance(t, ast.Name) for t in above.targets)
    return not (is_own_argument or is_followed or is_named)


def _repeats_elsewhere(file: File, shuffle: ast.Call) -> bool:
    project, own = file.names.project, function_of(shuffle)
    for module in {*project.closure([file.module], project.importers), *project.imports(file.module)}:
        if "repeat" in module.text and module.parses:
            for name in ("repeat", "shuffle_and_repeat"):
                for method in module.index.attributes.get(name, ()):
                    is_before = module is file.module and function_of(method) is own
                    is_before = is_before and address(method).end < address(shuffle).end
                    if not is_before and last_word(method.value) not in ("np", "numpy", "tf", "itertools"):
                        return True
    return False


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
