"""The order of a seeded shuffle, which TF1 replays for each new iterator and TF2 draws again."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import combinations

from tf1migrate.analysis.origins import call_of, given, is_none, last_word
from tf1migrate.analysis.scopes import Function, ancestors, function_of, parent, statement_of
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.call import plan_edits
from tf1migrate.codemods.calls.constants import called, constant, is_pure, is_seeded
from tf1migrate.codemods.calls.datasets import is_dataset
from tf1migrate.codemods.calls.flows import Value, calls_of, destinations, reached
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Append, Edit, Insert, Plan, Replace, address, hole, moved, original
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule
from tf1migrate.source.syntax import block_of

SEEDED_SHUFFLE = Rule(
    "seeded-shuffle",
    "A seeded shuffle gives the same order each time the dataset is read.",
    "TF1 replays the order for each new iterator and TF2 shuffles again, so that a take/skip split into "
    "training and test data would overlap without an error.",
    before="dataset = dataset.shuffle(1000, seed=7)",
    after="dataset = dataset.shuffle(1000, seed=7, reshuffle_each_iteration=False)",
)

_AGAIN = "reshuffle_each_iteration"
_ANEW = "shuffled_anew"
_SELECTIONS = ("take", "skip", "shard", "enumerate", "window")
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.DictComp, ast.GeneratorExp)


@scans_file
def seeded_shuffles(file: File) -> list[Plan]:
    attributes = file.module.index.attributes
    calls = [call_of(method) for name in ("shuffle", "list_files") for method in attributes.get(name, ())]
    plans = []
    for call in filter(None, calls) if calls and file.is_tf1 and not file.stays_in_graph_mode else ():
        write = _listing_edits if called(file, call) == "list_files" else _shuffle_edits
        if not (edits := write(file, call)):
            continue
        later = reached(file, call, destinations)
        why = _why_fixed(file, call, later)
        if why:
            plans.append(
                plan_edits(SEEDED_SHUFFLE, file, call, edits, f"each pass has the same order, {why}")
            )
        elif write is _shuffle_edits:
            plans += _restarts(file, call, later)
    return plans


def _shuffle_edits(file: File, call: ast.Call) -> list[Edit]:
    arguments = bind(("buffer_size", "seed", _AGAIN), call) or {}
    is_foreign = isinstance(parent(call), ast.Expr) or file.names.resolve(call.func)
    if is_foreign or last_word(call.func) != "shuffle" or "buffer_size" not in arguments:
        return []
    if not _has_seed(arguments) and not (is_seeded(file) and is_dataset(file, call)):
        return []
    if (again := arguments.get(_AGAIN)) is None:
        return [Append(call, f"{_AGAIN}=False")]
    return [Replace(again, "False")] if constant(file, again) is not False and is_pure(file, again) else []


def _listing_edits(file: File, call: ast.Call) -> list[Edit]:
    """`list_files` shuffles by default, and always again."""
    arguments = bind(("file_pattern", "shuffle", "seed"), call) or {}
    shuffles = constant(file, arguments.get("shuffle"), None)
    if shuffles is False or "file_pattern" not in arguments or not (_has_seed(arguments) or is_seeded(file)):
        return []
    size = f"{TF}.data.UNKNOWN_CARDINALITY"  # as a buffer's size, it means all
    if shuffles not in (True, None):
        size = f"{size} if {hole(arguments['shuffle'])} in (True, None) else 1"
    seed = f", seed={hole(arguments['seed'])}" if _has_seed(arguments) else ""
    listing = f"{hole(call.func)}({hole(arguments['file_pattern'])}, shuffle=False)"
    return [Replace(call, f"{listing}.shuffle({size}{seed}, {_AGAIN}=False)")]


def _has_seed(arguments: dict[str, ast.expr]) -> bool:
    return "seed" in arguments and not is_none(arguments["seed"])


def _why_fixed(file: File, shuffle: ast.Call, later: list[Value]) -> str | None:
    """Under `repeat`, TF1 too shuffled again for each epoch."""
    if _is_split(shuffle, later):
        return "so that the parts that are taken from it stay apart"
    if any(_repeats(*value) for value in later):
        return None
    return None if any(map(_goes_out_of_sight, later)) and _repeats_elsewhere(file, shuffle) else "as in TF1"


def _is_read_again(shuffle: ast.Call, later: list[Value]) -> bool:
    readers = [node for file, node in later if not any(destinations(file, node))]
    readers = [node for node in readers if not isinstance(statement_of(node), ast.Return)]
    return len(readers) > 1 or any(_is_in_another_loop(node, shuffle) for node in readers)


def _restarts(file: File, shuffle: ast.Call, later: list[Value]) -> Iterator[Plan]:
    """For a shuffle under `repeat`. If its function returns it unrepeated, the callers restart it."""
    assert isinstance(shuffle.func, ast.Attribute)
    repeated = {node for value in later if _repeats(*value) for _, node in reached(*value, destinations)}
    starts: list[tuple[File, ast.Call, ast.expr | None]] = [(file, shuffle, shuffle.func.value)]
    function = function_of(shuffle)
    if isinstance(function, Function) and not any(function_of(node) is function for node in repeated):
        starts = [(there, call, None) for there, call in calls_of(file, function)] or starts
    for there, start, source in starts:
        onward = reached(there, start, destinations)
        if not any(_repeats(*value) for value in onward) or not _is_read_again(start, onward):
            continue
        if edits := _restarted(start, source, repeated):
            message = "each pass has the same order, and each epoch of it another, as in TF1"
            yield plan_edits(SEEDED_SHUFFLE, there, start, edits, message)
            continue
        # Readers in other functions may each have a dataset of their own.
        nearby = [value for value in onward if function_of(value[1]) is function_of(start)]
        if _is_read_again(start, nearby) and not _is_restarted(start):
            message = (
                "TF1 replayed this seeded order for each pass over the repeated dataset, and TF2 draws "
                "another; if the passes must agree, build the dataset again for each"
            )
            finding = SEEDED_SHUFFLE.finding(Level.REVIEW, there.module.location(start), message)
            yield Plan(SEEDED_SHUFFLE.name, findings=[finding])


def _is_restarted(start: ast.Call) -> bool:
    function = function_of(start)
    return isinstance(function, ast.Lambda) or getattr(function, "name", "") == _ANEW


def _restarted(start: ast.Call, source: ast.expr | None, repeated: set[ast.expr]) -> list[Edit]:
    """Inside `flat_map`, each iterator makes the shuffle anew. It takes all steps up to `repeat`.

    `source` is the dataset that is shuffled; None if the call at the start makes that too.
    """
    if _is_restarted(start):
        return []
    once = f"{TF}.data.Dataset.from_tensors({original(source) if source else 0})"
    parameter, edits = ("unshuffled", [Replace(source, "unshuffled")]) if source else ("_", [])
    if last := _repeated_expression(start, repeated):
        return [Replace(last, f"{once}.flat_map(lambda {parameter}: {hole(last)})"), *edits]
    name, steps = _repeating_statements(start, source, repeated)
    if not steps:
        return []
    function = f"def {_ANEW}({parameter}):\n    {moved(steps)}\n    return {name}"
    return [Insert(steps[0], f"{function}\n\n{name} = {once}.flat_map({_ANEW})"), *edits]


def _repeated_expression(start: ast.Call, repeated: set[ast.expr]) -> ast.Call | None:
    """The chain of methods and helpers around the start, up to the first that has repeated it."""
    last: ast.AST | None = start
    while isinstance(last, ast.Call) and last not in repeated:
        above = parent(last)
        last = call_of(above) if isinstance(above, ast.Attribute) else above if above in repeated else None
    return last if isinstance(last, ast.Call) and not _is_unpacked(last) else None


def _is_unpacked(call: ast.Call) -> bool:
    """Whether a helper returns more than the dataset."""
    above = parent(call)
    return isinstance(above, ast.Subscript) or any(
        isinstance(target, ast.Tuple | ast.List) for target in getattr(above, "targets", ())
    )


def _repeating_statements(
    start: ast.Call, source: ast.expr | None, repeated: set[ast.expr]
) -> tuple[str, list[ast.stmt]]:
    """Steps that each assign the dataset to its one name again, and that name."""
    first = statement_of(start)
    name = first.targets[0] if isinstance(first, ast.Assign) and len(first.targets) == 1 else None
    if not isinstance(name, ast.Name) or isinstance(parent(first), ast.ClassDef):
        return "", []
    moving = set(ast.walk(first)) - set(ast.walk(source) if source else ())
    if any(node is not name and getattr(node, "id", "") == name.id for node in moving):
        return "", []
    steps = []
    for statement in block_of(first)[block_of(first).index(first) :]:
        inner = list(ast.walk(statement))
        stores = {node.id for node in inner if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        statements = (node for node in inner if isinstance(node, ast.stmt))
        if stores != {name.id} or not all(isinstance(node, ast.Assign | ast.If) for node in statements):
            break
        steps.append(statement)
        if not repeated.isdisjoint(inner):
            return name.id, steps
    return "", []


def _is_in_another_loop(node: ast.expr, shuffle: ast.Call) -> bool:
    loops = [above for above in ancestors(node) if isinstance(above, _LOOPS)]
    for loop in set(loops).difference(ancestors(shuffle)):
        source = loop.iter if isinstance(loop, ast.For) else getattr(loop, "generators", [loop])[0]
        if isinstance(loop, ast.While) or source not in (node, *ancestors(node)):
            return True
    return False


def _is_split(shuffle: ast.Call, later: list[Value]) -> bool:
    """Whether several branches of the pipeline each pick elements by their place."""
    picks = [(f, node) for f, node in later if last_word(getattr(node, "func", None)) in _SELECTIONS]
    after = {node: {other for _, other in reached(file, node, destinations)} for file, node in picks}
    if any(a not in after[b] and b not in after[a] for a, b in combinations(after, 2)):
        return True
    in_loop = (node for node in after if _is_in_another_loop(node, shuffle))
    return any(last_word(getattr(node, "func", None)) in ("skip", "shard") for node in in_loop)


def _repeats(file: File, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = last_word(node.func)
    if name == "repeat" and constant(file, given(node, 0, "count")) == 1:
        return False
    return "repeat" in name or name == "apply" and any("repeat" in ast.unparse(a) for a in node.args)


def _goes_out_of_sight(value: Value) -> bool:
    above = parent(value[1])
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
