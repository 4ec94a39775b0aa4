"""`batch` over components whose length varies."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Value, ValueKind, upstream
from tf1migrate.analysis.shapes import Encoding, Spec
from tf1migrate.analysis.shapes.arguments import argument
from tf1migrate.analysis.shapes.elements import is_ragged_row
from tf1migrate.codemods.repairs import pad_values
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, Verdict, checks
from tf1migrate.codemods.repairs.components import (
    Path,
    components,
    described,
    has_named_tuple,
    incoming,
    mirrored,
    path_text,
    tensor_spec,
)
from tf1migrate.core.edits import Append, Edit, InsertMethod, Remove, Rename, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.rules import Rule

UNEVEN_BATCH = Rule(
    "uneven-batch",
    "Dataset.batch becomes padded_batch where the length of a component varies.",
    'batch fails with "Cannot add tensor to the batch" at the first two elements that differ in length. '
    "Where all have one length, padded_batch yields the same batches.",
    before="dataset.map(parse).batch(32)",
    after="dataset.map(parse).padded_batch(32)",
    recipe="Check that the pad value is not a real label; --pad-value sets another. To keep one length "
    "only, filter before batching. `tf1migrate inspect` shows the lengths and the values in a file. "
    "str that is already TF2 is changed only when --pad-value is given.",
)


_FUSED = {"map_func", "batch_size", "drop_remainder", "num_parallel_calls"}


@checks("dataset.batch", "dataset.batch_and_drop_remainder", "dataset.map_and_batch")
def uneven_batch(site: CheckedCall) -> Verdict:
    element = site.node.facts["result"] or incoming(site.node)
    parts = dict(components(element))
    specs = {path: tensor_spec(part) or Spec() for path, part in parts.items()}
    uneven = {
        path: spec
        for path, spec in specs.items()
        if spec.varying and spec.encoding is Encoding.DENSE and not is_ragged_row(parts[path])
    }
    if not uneven:
        steps = (node for node in upstream([site.node]) if node.value_kind is ValueKind.DATASET)
        return site.program.may_learn(*(argument(step, "map_func", "generator", "tensors") for step in steps))
    if site.node.constant("batch_size") == 1:
        return NoRepair.INDIFFERENT
    origins = [dim.origin for spec in uneven.values() for dim in spec.varying if dim.origin]
    names = ", ".join(map(path_text, uneven))
    fault = f"the length of {names} varies (see {{cause}})"
    alternative = (
        f"or keep one length with a filter on tf.equal(tf.shape({path_text(next(iter(uneven)))})[0], N)"
    )

    def told(level: Level, message: str, edits: list[Edit]) -> Verdict:
        return site.plan(UNEVEN_BATCH, level, f"{fault}, {message}", edits, origins[0])

    option = site.program.options.pad_value
    # Padding needs every component dense and of known rank; batch does not.
    can_pad = all(spec.shape is not None and spec.encoding is Encoding.DENSE for spec in specs.values())
    if not can_pad or any(map(is_ragged_row, parts.values())) or not _is_spelled_out(site):
        advice = f"use padded_batch with a shape for each component of {described(element)}"
        return told(Level.REVIEW, f"and batch fails on lengths that differ; {advice}, {alternative}", [])
    is_sure = any(origin.op.endswith("from_tensor_slices") for origin in origins)
    if not (site.is_tf1 or is_sure or option is not None):
        advice = "give --pad-value to have it changed to padded_batch"
        return told(Level.REVIEW, f"and batch fails on lengths that differ; {advice}, {alternative}", [])
    chosen = {} if option is None or has_named_tuple(element) else _chosen(option, uneven)
    edits = _padded(site, _values(element, chosen, specs) if chosen else "")
    used = (chosen.get(path, pad_values.default_value(spec.dtype)) for path, spec in uneven.items())
    done = f"so batch is now padded_batch, which pads with {' and '.join(map(repr, dict.fromkeys(used)))}"
    if len(chosen) == len(uneven):
        return told(Level.REPAIRED, done, edits)
    advice = (
        "set another with --pad-value"
        if option is None
        else f"set padding_values, as {option!r} does not fit"
    )
    return told(Level.REVIEW, f"{done}; if that is a real value, {advice}, {alternative}", edits)


def _is_spelled_out(site: CheckedCall) -> bool:
    call = site.call
    if site.maker is not site.node:
        outer = site.node.expression
        is_inline = isinstance(outer, ast.Call) and outer.args == [call]
        return is_inline and site.maker.arguments.keys() == site.maker.sources.keys() <= _FUSED
    is_hidden = any(isinstance(a, ast.Starred) for a in call.args) or any(
        k.arg is None for k in call.keywords
    )
    return isinstance(call.func, ast.Attribute) and len(call.args) <= 2 and not is_hidden


def _chosen(option: str, uneven: dict[Path, Spec]) -> dict[Path, pad_values.Scalar]:
    """The components that take the user's value. A number is not meant for text."""
    is_text = pad_values.from_option(option, "float64") is None
    dtypes = {path: spec.dtype for path, spec in uneven.items() if spec.dtype}
    only_text = set(dtypes.values()) == {"string"}
    values = {
        path: pad_values.from_option(option, d)
        for path, d in dtypes.items()
        if d != "string" or is_text or only_text
    }
    return {path: value for path, value in values.items() if value is not None}


def _values(element: Value, chosen: dict[Path, pad_values.Scalar], specs: dict[Path, Spec]) -> str:
    def leaf(path: Path, _: Value) -> str:
        return pad_values.typed(chosen[path], specs[path].dtype or "") if path in chosen else "None"

    return mirrored(element, leaf)


def _unfused(site: CheckedCall, outer: ast.Call, method: ast.Attribute) -> list[Edit]:
    """`apply(map_and_batch(f, n))` becomes `map(f).padded_batch(n)`."""
    given = {name: hole(node) for name, node in site.maker.sources.items()}
    edits: list[Edit] = [Replace(site.call, given["batch_size"])]
    if "map_func" not in given:
        return [*edits, Append(outer, "drop_remainder=True")]
    threads = f", num_parallel_calls={given['num_parallel_calls']}" if "num_parallel_calls" in given else ""
    edits.append(InsertMethod(method, f"map({given['map_func']}{threads})"))
    if "drop_remainder" in given:
        edits.append(Append(outer, f"drop_remainder={given['drop_remainder']}"))
    return edits


def _padded(site: CheckedCall, values: str) -> list[Edit]:
    call = site.node.expression
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    edits: list[Edit] = [Rename(call.func, "padded_batch")]
    if site.maker is not site.node:
        edits += _unfused(site, call, call.func)
    edits += [Rename(second, "drop_remainder=") for second in call.args[1:]]
    edits += [Remove(k) for k in call.keywords if k.arg in ("num_parallel_calls", "deterministic")]
    return [*edits, Append(call, f"padding_values={values}")] if values else edits
