"""Lists that `from_tensor_slices` cannot make one tensor of."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from tf1migrate.analysis.interpreter.values import Node, Seq, Unknown, Value, members, nodes_in
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.shapes.arguments import argument, changed_since
from tf1migrate.analysis.shapes.data import is_array
from tf1migrate.analysis.shapes.elements import array_dtype, is_uneven, listed_rows, row_lengths
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, TracedProgram, Verdict, checks
from tf1migrate.codemods.repairs.components import PADDED, PASSING, Path, children, path_text
from tf1migrate.codemods.repairs.members import CannotEdit, Member, is_plain
from tf1migrate.core.edits import Append, Edit, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import NUMPY, TF
from tf1migrate.core.rules import Rule

UNEVEN_SLICES = Rule(
    "uneven-slices",
    "Lists of different lengths reach from_tensor_slices as a ragged tensor.",
    "from_tensor_slices makes one tensor of a list, so its rows must have one length. The slices of a "
    "ragged tensor can be padded once they have been through a map; one is added if none follows.",
    before="tf.data.Dataset.from_tensor_slices([[1, 2], [3]]).padded_batch(2)",
    after="tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[1, 2], [3]]))"
    ".map(lambda row: row).padded_batch(2)",
    recipe="Use from_generator with an output_signature that has None for each size that varies.",
)
ARRAY_LIST = Rule(
    "array-list",
    "A list of arrays reaches from_tensor_slices as one array.",
    'In a graph, a list of NumPy arrays is refused with "Argument must be a dense tensor".',
    before="tf.data.Dataset.from_tensor_slices([np.zeros(3), np.ones(3)])",
    after="tf.data.Dataset.from_tensor_slices(np.array([np.zeros(3), np.ones(3)]))",
    recipe="Pass np.array(the_list).",
)
_FROM_SLICES = "data.Dataset.from_tensor_slices"


def _columns(site: CheckedCall, value: Value | None = None, path: Path = ()) -> dict[Path, Value]:
    value = value or argument(site.node, "tensors")
    parts = None if getattr(value, "kind", "") == "list" else children(value)
    if parts is None:
        return {path: Unknown() if changed_since(value, site.node.time) else listed_rows(value)}
    return {
        at: rows for key, part in parts.items() for at, rows in _columns(site, part, (*path, key)).items()
    }


def _edited(site: CheckedCall, paths: list[Path], change: Callable[[Member], str]) -> list[Edit]:
    def visit(given: Member, below: list[Path]) -> str | None:
        if () in below:
            return given.put(change(given))
        keys = dict.fromkeys(path[0] for path in below)
        return given.rebuilt({k: visit(given.member(k), [p[1:] for p in below if p[0] == k]) for k in keys})

    edits: list[Edit] = []
    if (source := site.node.sources.get("tensors")) is None:
        raise CannotEdit
    visit(Member.at(site.program.project, site.module, argument(site.node, "tensors"), source, edits), paths)
    return edits


def _uneven_columns(site: CheckedCall) -> dict[Path, Value]:
    is_padded = any(node.op in PADDED for node in site.program.downstream(site.node))
    columns = _columns(site).items()
    return {
        path: rows
        for path, rows in columns
        if is_uneven(rows) or is_padded and _looks_uneven(site.program, rows)
    }


def _looks_uneven(program: TracedProgram, rows: Value) -> bool:
    """Rows seen with several lengths, or with one entry for each word of a text."""
    if isinstance(rows, Unknown):
        return rows.origin is not None and rows.origin.name == ".texts_to_sequences"
    if not (isinstance(rows, Seq) and rows.kind == "list"):
        return False
    return len(row_lengths(rows) - {None}) > 1 or any(_follows_words(program, row) for row in rows.items)


def _follows_words(program: TracedProgram, row: Value, depth: int = 0) -> bool:
    if isinstance(row, Unknown):
        origin = row.origin
        is_split = (
            origin
            and origin.name == ".split"
            and [getattr(v, "value", None) for v in origin.positional[1:]] in ([], [" "])
        )
        return bool(is_split and not row.changes)
    if not isinstance(row, Seq) or row.exact or depth > 3:
        return False
    if len(row_lengths(Seq(list(row.merged))) - {None}) > 1:
        return True
    trace = program.trace
    loops = [control.node for step in row.changes for control in step.control[len(row.control) :]]
    sources = [loop.iter for loop in loops if isinstance(loop, ast.For)]
    for node, evaluations in trace.evaluations.items() if not row.changes else ():
        if isinstance(node, ast.ListComp) and any(evaluation.value is row for evaluation in evaluations):
            sources.append(node.generators[0].iter)
    found = [value for source in dict.fromkeys(sources) for value in trace.values(source)]
    return bool(found) and all(_follows_words(program, value, depth + 1) for value in found)


@checks(_FROM_SLICES)
def uneven_slices(site: CheckedCall) -> Verdict:
    uneven = _uneven_columns(site)
    if not uneven:
        return site.program.may_learn(*_columns(site).values())
    names = ", ".join(map(path_text, uneven))
    try:
        edits = _edited(site, list(uneven), partial(_ragged, site.program))
    except CannotEdit:
        message = f"the rows of {names} differ in length; use from_generator with an output_signature"
        return site.plan(UNEVEN_SLICES, Level.BLOCKED, message)
    message = f"the rows of {names} differ in length, so they are now sliced from a ragged tensor"
    if not _is_mapped_next(site.program, site.node):
        element = site.node.facts["element"]
        star = "*" if isinstance(element, Seq) and not element.fields else ""
        edits.append(Replace(site.call, f"{hole(site.call)}.map(lambda {star}row: row)"))
        message += "; the map after it makes each slice an ordinary tensor"
    return site.plan(UNEVEN_SLICES, Level.REPAIRED, message, edits)


def _is_mapped_next(program: TracedProgram, dataset: Node) -> bool:
    users = program.users[dataset]
    return bool(users) and all(
        user.op == "dataset.map" or user.op in PASSING and _is_mapped_next(program, user) for user in users
    )


def _ragged(program: TracedProgram, given: Member) -> str:
    whole = listed_rows(given.value)
    rows = members(whole)
    inner_lengths = {length for row in rows for length in row_lengths(row)}
    if nodes_in(whole) or len(inner_lengths - {None}) > 1:
        raise CannotEdit
    if whole is not given.value:
        given.edits += _as_objects(program, given)
    arguments = [given.code]
    # Left to itself, it would narrow int64 and float64 arrays.
    if dtype := array_dtype(whole):
        arguments.append(f"{TF}.{dtype}")
    elif rows and all(map(is_array, rows)):
        if given.node and not is_plain(given.node):
            raise CannotEdit
        arguments.append(f"{given.code}[0].dtype")
    arguments += ["ragged_rank=1"] * (tensor(whole).rank != 2)
    return f"{TF}.ragged.constant({', '.join(arguments)})"


def _as_objects(program: TracedProgram, given: Member) -> list[Edit]:
    """Current NumPy makes an array of uneven rows only when it is told to."""
    assert isinstance(given.value, Unknown) and given.value.origin
    if getattr(given.value.origin.argument(1, "dtype"), "name", "") == "builtins.object":
        return []
    for node, evaluations in program.trace.evaluations.items():
        is_maker = any(
            seen.value is given.value and seen.frame.module is given.module for seen in evaluations
        )
        if is_maker and isinstance(node, ast.Call) and last_word(node.func).endswith("array"):
            if len(node.args) != 1 or node.keywords:
                break
            return [Append(node, "dtype=object")]
    raise CannotEdit


@checks(_FROM_SLICES)
def array_list(site: CheckedCall) -> Verdict:
    uneven = _uneven_columns(site)
    lists = [
        path
        for path, rows in _columns(site).items()
        if isinstance(rows, Seq) and rows.kind == "list" and rows.items and all(map(is_array, rows.items))
        if path not in uneven and len(row_lengths(rows) - {None}) < 2
    ]
    if not lists or not _is_in_graph(site):
        return NoRepair.SOUND
    names = ", ".join(map(path_text, lists))
    try:
        edits = _edited(site, lists, lambda given: f"{NUMPY}.array({given.code})")
    except CannotEdit:
        return site.plan(
            ARRAY_LIST, Level.BLOCKED, f"a graph refuses the list of arrays for {names}; pass one array"
        )
    return site.plan(ARRAY_LIST, Level.REPAIRED, f"the list of arrays for {names} is now one array", edits)


def _is_in_graph(site: CheckedCall) -> bool:
    ops = {node.op.rpartition(".")[2] for node in site.program.trace.nodes}
    if site.is_tf1:
        return not ops & {"enable_eager_execution", "enable_v2_behavior"}
    decorators = [d for frame in site.node.frame.callers() for d in getattr(frame.node, "decorator_list", ())]
    is_compiled = any(ast.unparse(getattr(d, "func", d)).endswith(".function") for d in decorators)
    return is_compiled or bool(ops & {"disable_eager_execution", "disable_v2_behavior"})
