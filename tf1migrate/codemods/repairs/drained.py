"""A dataset that is read into a list only to be padded and made a dataset again."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, Value, nodes_in, upstream
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import function_of, parent, statement_of
from tf1migrate.analysis.shapes.arguments import argument
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, Verdict, checks
from tf1migrate.codemods.repairs.members import CannotEdit, is_plain, only_assignment
from tf1migrate.codemods.repairs.pad_sequences import padding_code
from tf1migrate.core.edits import Edit, Remove, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

DRAINED_DATASET = Rule(
    "drained-dataset",
    "A dataset that is read into a list only to be padded is padded as it streams.",
    "The list holds all the data in memory, and nothing starts until it is full. It is replaced only "
    "where the elements stay the same: there is a maxlen, and nothing before it is random.",
    before="rows = [row.numpy() for row in dataset]\n"
    "dataset = tf.data.Dataset.from_tensor_slices(pad_sequences(rows, 9, 'int64'))",
    after="dataset = dataset.map(lambda row: tf.ensure_shape(tf.pad(row, [[9, 0]])[-9:], [9]))",
    recipe="padded_batch streams, but pads each batch to its own longest row, and at the end. If the "
    "model can take that, use it on the first dataset.",
)
_STEADY = re.compile(
    r"dataset\.(map|filter|take|skip|cache|prefetch|shard|unbatch|flat_map)"
    r"|data\.(TFRecordDataset|TextLineDataset|Dataset\.(from_tensor_slices|from_tensors|range))"
)


@checks("data.Dataset.from_tensor_slices")
def drained(site: CheckedCall) -> Verdict:
    given = argument(site.node, "tensors")
    padded = next((node for node in nodes_in(given) if node.op == Op.PAD_SEQUENCES and not node.traced), None)
    rows = padded and argument(padded, "sequences")
    is_list = isinstance(rows, Seq) and not rows.exact and rows.items
    row = _component(rows.items[0]) if is_list and isinstance(rows, Seq) else None
    if not (padded and row):
        return NoRepair.SOUND
    try:
        if given is not padded:
            raise CannotEdit("other values are sliced with it")
        edits = _streamed(site, padded, row)
    except CannotEdit as error:
        message = f"a dataset is read into memory to be padded at {{cause}}; it is left so, since {error}"
        return site.plan(
            DRAINED_DATASET, Level.REVIEW, f"{message}; see if padded_batch serves", cause=padded
        )
    if not edits:
        return NoRepair.SOUND
    return site.plan(
        DRAINED_DATASET, Level.REPAIRED, "the dataset is now padded as it streams, with no list", edits
    )


def _component(value: Value) -> Node | None:
    while isinstance(value, Node) and value.op in (".numpy", ".tolist"):
        value = value.arguments["self"]
    return value if isinstance(value, Node) and value.op == Op.COMPONENT else None


def _streamed(site: CheckedCall, padded: Node, row: Node) -> list[Edit]:
    """No edits if the list has another use."""
    [source] = nodes_in(row.arguments["dataset"])
    dead: list[ast.stmt] = []
    if (
        padded.frame is not site.node.frame
        or _followed(site, site.node.sources.get("tensors"), dead) is not padded.expression
    ):
        return []
    dataset = _drained(site, padded.sources.get("sequences"), dead)
    if dataset is None:
        return []
    if row is not source.facts["element"]:
        raise CannotEdit("only a part of each element is kept")
    spec, code = tensor(row), padding_code(padded, "row", tensor(row), 0)
    _check_steady(site, source)
    last = statement_of(site.call)
    block: list[ast.stmt] = getattr(parent(last), "body", [])
    together = block[max(0, block.index(last) - len(dead)) : block.index(last)] if last in block else []
    moved = [name.id for s in padded.sources.values() for name in ast.walk(s) if isinstance(name, ast.Name)]
    if set(together) != set(dead) or not is_plain(dataset) or "row" in moved or spec.rank != 1:
        raise CannotEdit("it is not a plain run of statements over vectors")
    length = hole(padded.sources["maxlen"])
    mapped = f"{hole(dataset)}.map(lambda row: {TF}.ensure_shape({code}, [{length}]))"
    return [*map(Remove, dead), Replace(site.call, mapped)]


def _followed(site: CheckedCall, node: ast.expr | None, dead: list[ast.stmt]) -> ast.expr | None:
    if node and (assignment := only_assignment(site.program.project, site.module, node)):
        dead.append(assignment)
        return assignment.value
    return node


def _drained(site: CheckedCall, rows: ast.expr | None, dead: list[ast.stmt]) -> ast.expr | None:
    """The expression that names the dataset, if the list is its elements and no more."""
    rows = _followed(site, rows, dead)
    source = None
    if isinstance(rows, ast.Name):
        source = _filled_in_loop(site, rows, dead)
    elif isinstance(rows, ast.Call) and getattr(rows.func, "id", "") == "list" and rows.args:
        source = rows.args[0]
    elif isinstance(rows, ast.ListComp) and len(rows.generators) == 1 and not rows.generators[0].ifs:
        source = rows.generators[0].iter
    if isinstance(source, ast.Call) and getattr(source.func, "attr", "") == "as_numpy_iterator":
        source = getattr(source.func, "value", None)
    values = site.program.trace.values(source) if source else []
    return source if values and all("element" in getattr(value, "facts", ()) for value in values) else None


def _filled_in_loop(site: CheckedCall, name: ast.Name, dead: list[ast.stmt]) -> ast.expr | None:
    """`rows = []`, then `for row in dataset: rows.append(row)`."""
    index = site.module.index
    scope = index.scope_of(name)
    reads = [read for read in index.reads_of(scope, name.id) if read is not name]
    starts = [parent(target) for target in scope.bindings.get(name.id, ())]
    if len(reads) != 1 or len(starts) != 1 or getattr(parent(reads[0]), "attr", "") != "append":
        return None
    start, loop = starts[0], parent(append := statement_of(reads[0]))
    if not (isinstance(start, ast.Assign) and ast.unparse(start.value) == "[]" and isinstance(loop, ast.For)):
        return None
    item = getattr(loop.target, "id", "")
    outside = [
        r
        for r, _ in index.reads.get(item, ())
        if function_of(r) is function_of(loop) and statement_of(r) is not append
    ]
    if loop.body != [append] or loop.orelse or outside:
        return None
    dead += [start, loop]
    return loop.iter


def _check_steady(site: CheckedCall, source: Node) -> None:
    """The list kept one pass for good, and gave the new dataset a known length."""
    for dataset in (node for node in upstream([source]) if "element" in node.facts):
        made = upstream(nodes_in(result)) if (result := dataset.facts.get("result")) else ()
        if not _STEADY.fullmatch(dataset.op) or any(node.kind in (Kind.RANDOM, Kind.EFFECT) for node in made):
            raise CannotEdit("a second pass over the dataset may differ from the first")
    later = [site.node, *site.program.downstream(site.node)]
    for expression, evaluations in site.program.trace.evaluations.items():
        if any(evaluation.value in later for evaluation in evaluations):
            above = parent(expression)
            if last_word(getattr(above, "func", above)) in ("len", "cardinality"):
                raise CannotEdit("the program asks for the length of the new dataset")
