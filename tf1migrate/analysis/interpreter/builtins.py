"""The functions of Python and its libraries through which graph values can be followed."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import reduce

from tf1migrate.analysis.interpreter.containers import copy_of, items_of, set_item, update
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import Arguments, InterpreterState
from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Control,
    Entry,
    External,
    Function,
    Instance,
    LibraryCall,
    Map,
    Method,
    NamedTuple,
    Node,
    Partial,
    Seq,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    is_data,
    leaves,
    literal,
    nodes_in,
    view_of,
)

Model = Callable[[InterpreterState, Arguments, ast.AST], Value | None]
MODELS: dict[str, Model] = {}
_LONGEST_RANGE = 64
_FOLDED = {f"builtins.{function.__name__}": function for function in (int, float, str, bool, abs, min, max)}
_HARMLESS_PACKAGES = (
    "builtins",
    "numpy",
    "math",
    "os",
    "time",
    "json",
    "logging",
    "absl",
    "matplotlib",
    "sklearn",
)
_IN_PLACE = ("shuffle", "copyto", "put", "place", "putmask", "fill_diagonal", "at", "setattr", "next")
_COPIES = ("int", "float", "str", "bool", "len", "round", "print", "array", "mean", "sum", "argmax", "format")


def _models(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update({name if "." in name else f"builtins.{name}": model for name in names})
        return model

    return register


def call_external(interpreter: InterpreterState, name: str, arguments: Arguments, site: ast.AST) -> Value:
    model = MODELS.get(name.replace("six.moves.xrange", "builtins.range").replace("six.moves.", "builtins."))
    if model and (result := model(interpreter, arguments, site)):
        return result
    values = arguments.values()
    known = [literal(value) for value in values]
    if name in _FOLDED and not arguments.keywords and all(value is not ... for value in known):
        try:
            return Const(_FOLDED[name](*known))
        except (TypeError, ValueError, OverflowError):
            return Unknown()
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    # NumPy changes only the arguments that are noted below.
    harmless = (
        package == "numpy"
        or package in _HARMLESS_PACKAGES
        and last not in _IN_PLACE
        and "out" not in arguments.keywords
    )
    graph_values = graph_values_in(*values)
    on_shapes = (
        package in ("builtins", "numpy", "math", "functools") and last != "print" and ".random" not in name
    )
    if graph_values and on_shapes and all(node.value_kind is ValueKind.SHAPE for node in graph_values):
        return interpreter.node(ApiName(name), ValueKind.SHAPE, site, numbered(values))
    if last in _IN_PLACE and last != "next":
        interpreter.note_change(*values[:1], surely=True)
    if "out" in arguments.keywords:
        interpreter.note_change(arguments.keywords["out"], surely=True)
    call_unseen(interpreter, arguments, f"`{name.removeprefix('builtins.')}`", may_change=not harmless)
    return returned_by(
        interpreter, name, arguments, Unknown() if last in _COPIES or not harmless else view_of(values)
    )


def returned_by(
    interpreter: InterpreterState, name: str, arguments: Arguments, result: Unknown, *receiver: Value
) -> Unknown:
    if not arguments.open:
        result.origin = LibraryCall(
            name, [*receiver, *arguments.positional], arguments.keywords, interpreter.time
        )
    return result


def numbered(values: list[Value]) -> dict[str, Value]:
    return {str(position): value for position, value in enumerate(values)}


def call_unseen(
    interpreter: InterpreterState, arguments: Arguments, callee: str, may_change: bool = True
) -> None:
    """Account for a call into code that we cannot see."""
    values = arguments.values()
    interpreter.lose_sight(values, callee)
    if may_change:
        interpreter.note_change(*values)
    for leaf in (leaf for value in values for leaf in leaves(value)):
        if isinstance(leaf, Function | Method | Partial):
            interpreter.lose_sight([interpreter.call(leaf, Arguments(open=True))], callee)
        elif isinstance(leaf, Instance) and may_change:
            interpreter.lose_sight([binding.value for binding in leaf.slots.values()], callee)


def _first(arguments: Arguments) -> Value:
    return arguments.positional[0] if arguments.positional else Seq([])


def _is_opaque(arguments: Arguments) -> bool:
    return any(
        isinstance(value, Node) and value.value_kind is not ValueKind.DATASET
        for value in arguments.positional
    )


def _derived(interpreter: InterpreterState, name: str, arguments: Arguments, site: ast.AST) -> Node:
    shapes_only = all(node.value_kind is ValueKind.SHAPE for node in graph_values_in(*arguments.values()))
    value_kind = ValueKind.SHAPE if shapes_only or name == "len" else ValueKind.TENSOR
    return interpreter.node(ApiName(f"builtins.{name}"), value_kind, site, numbered(arguments.values()))


def _converter(kind: str) -> Model:
    def convert(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
        if _is_opaque(arguments):
            return _derived(interpreter, kind, arguments, site)
        found = items_of(interpreter, _first(arguments), site)
        return interpreter.seq(list(found.items), kind, found.exact)

    return convert


_models("list", "tqdm.tqdm")(_converter("list"))
_models("tuple")(_converter("tuple"))


@_models("iter", "sorted", "reversed")
def _reordered(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Node) and first.value_kind is ValueKind.DATASET:
        return first
    if arguments.keywords or not isinstance(first, Seq | Map):
        return None
    return interpreter.seq(list(items_of(interpreter, first, site).items), exact=False)


@_models("next")
def _next(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Seq) or isinstance(first, Node) and first.value_kind is ValueKind.DATASET:
        return interpreter.merge([*items_of(interpreter, first, site).items, *arguments.positional[1:]])
    return None


@_models("range", "xrange", "tqdm.trange")
def _range(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    bounds = [literal(value) for value in arguments.positional]
    if (
        0 < len(bounds) < 4
        and all(type(bound) is int and abs(bound) < 2**31 for bound in bounds)
        and bounds[2:] != [0]
    ):
        numbers = range(*bounds)
        if len(numbers) <= _LONGEST_RANGE:
            return interpreter.seq([Const(number) for number in numbers], "tuple")
    return None


@_models("zip")
def _zip(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    columns = [items_of(interpreter, value, site) for value in arguments.positional]
    if not arguments.open and all(column.exact for column in columns):
        return interpreter.seq(
            [interpreter.seq(list(r), "tuple") for r in zip(*(c.items for c in columns), strict=False)]
        )
    counts = [len(column.items) for column in columns if column.exact and not is_data(column)]
    if arguments.open:
        return interpreter.seq(
            [interpreter.seq([i for c in columns for i in c.items], "tuple", exact=False)], exact=False
        )
    rows = [
        interpreter.seq(
            [c.items[n] if c.exact and n < len(c.items) else interpreter.merge(c.items) for c in columns],
            "tuple",
        )
        for n in range(min(counts, default=1))
    ]
    return interpreter.seq(list(rows), exact=False)


@_models("enumerate")
def _enumerate(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    found = items_of(interpreter, _first(arguments), site)
    start = literal((arguments.values()[1:] or [Const(0)])[0])
    counted = found.exact and isinstance(start, int)
    pairs = [
        interpreter.seq([Const(start + n) if counted else Unknown(), i], "tuple")
        for n, i in enumerate(found.items)
    ]
    return interpreter.seq(list(pairs), exact=found.exact)


@_models("map")
def _map(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    rows = _zip(interpreter, Arguments(arguments.positional[1:]), site)
    assert isinstance(rows, Seq)
    results = [
        interpreter.call(_first(arguments), Arguments(items_of(interpreter, r, site).items))
        for r in rows.items
    ]
    return interpreter.seq(results, exact=rows.exact)


@_models("functools.reduce")
def _reduce(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    if len(arguments.positional) < 2 or all(map(is_data, arguments.positional[1:])):
        return None
    function, given, *start = arguments.positional
    found = items_of(interpreter, given, site)
    if not found.exact or not (terms := [*start, *found.items]):
        return None
    return reduce(lambda total, term: interpreter.call(function, Arguments([total, term])), terms)


@_models("threading.Thread")
def _thread(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    """The target runs at a time that is not known, and perhaps never."""
    target, given = arguments.keywords.get("target"), arguments.keywords.get("args", Seq([]))
    if target is None or "kwargs" in arguments.keywords or not (isinstance(given, Seq) and given.exact):
        return None
    with interpreter.recording(Control(site, repeats=True)):
        interpreter.call(target, Arguments(list(given.items)))
    return Unknown()


@_models("len")
def _len(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Seq | Map):
        found = items_of(interpreter, first, site)
        return (
            Const(len(found.items))
            if found.exact and found.kind != "set"
            else returned_by(interpreter, "builtins.len", arguments, Unknown())
        )
    return _derived(interpreter, "len", arguments, site) if _is_opaque(arguments) else None


@_models("sum", "abs", "pow")
def _arithmetic(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    return _derived(interpreter, "sum", arguments, site) if graph_values_in(*arguments.values()) else None


@_models("dict", "collections.OrderedDict")
def _dict(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    result = Map({}, exact=not arguments.open, control=interpreter.control)
    for source in arguments.positional:
        update(interpreter, result, _zipped_feeds(interpreter, source, site) or source, site)
    for keyword, value in arguments.keywords.items():
        set_item(interpreter, result, Const(keyword), value, None)
    result.changes.clear()
    return result


def _zipped_feeds(interpreter: InterpreterState, pairs: Value, site: ast.AST) -> Seq | None:
    """In `dict(zip(placeholders, values))`, there is a value for each placeholder, or the run fails."""
    zipped = site.args[0] if isinstance(site, ast.Call) and len(site.args) == 1 else None
    if not (isinstance(zipped, ast.Call) and getattr(zipped.func, "id", "") == "zip" and zipped.args):
        return None
    keys = interpreter.trace.values(zipped.args[0])[-1:]
    if not (keys and isinstance(keys[0], Seq) and keys[0].exact and isinstance(pairs, Seq)):
        return None
    nodes = nodes_in(keys[0])
    if nodes != keys[0].items or any(
        node.op != Op.PLACEHOLDER or "input" in node.arguments for node in nodes
    ):
        return None
    interpreter.trace.keys += [(zipped.args[0], interpreter.step, node) for node in nodes]
    return interpreter.seq(pairs.items)


@_models("copy.copy")
def _copy(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    return copy_of(interpreter, first) if isinstance(first, Map) else None


@_models("six.iteritems")
def _items(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    return interpreter.call(Method(_first(arguments), "items"), Arguments())


@_models("isinstance")
def _isinstance(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    value, kinds = _first(arguments), leaves(arguments.positional[-1]) if arguments.positional else []
    names = {kind.name if isinstance(kind, External) else "?" for kind in kinds}
    if all(name.startswith("builtins.") for name in names):
        if isinstance(value, Seq | Map):
            return Const(f"builtins.{getattr(value, 'kind', 'dict')}" in names)
        if isinstance(value, Const):
            return Const(any(f"builtins.{kind.__name__}" in names for kind in type(value.value).__mro__))
        return _derived(interpreter, "len", arguments, site) if _is_opaque(arguments) else Unknown()
    interpreter.lose_sight([value], "`isinstance`, which answers differently for eager tensors")
    return Unknown()


@_models("collections.namedtuple")
def _namedtuple(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    fields = literal(arguments.values()[1]) if len(arguments.values()) > 1 else ...
    fields = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    return NamedTuple(tuple(fields)) if isinstance(fields, list | tuple) else None


@_models("functools.partial")
def _partial(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    return Partial(_first(arguments), arguments.positional[1:], arguments.keywords)


@_models("super")
def _super(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    function, receiver = interpreter.frame.function, interpreter.frame.receiver
    if function is None or function.owner is None or not isinstance(receiver, Instance):
        return Unknown()
    lineage = receiver.of.lineage()
    inherited: dict[object, Entry] = {}
    for base in lineage[lineage.index(function.owner) + 1 :] if function.owner in lineage else []:
        for name, binding in base.body.slots.items():
            if isinstance(binding.value, Function):
                inherited.setdefault(name, Entry(Const(name), Method(receiver, binding.value)))
    return Seq([entry.value for entry in inherited.values()], "super", tuple(map(str, inherited)))


@_models("absl.app.run")
def run_main(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    given = arguments.keywords.get("main") or (arguments.positional or [Const(None)])[0]
    top = [*interpreter.frame.callers()][-1].slots.get("main")
    main = top.value if literal(given) is None and top else given
    interpreter.call(main, Arguments([Unknown()]))
    return Unknown()


@_models("hasattr", "callable", "type", "id")
def _inspection(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
    first = _first(arguments)
    if isinstance(first, Instance) and getattr(getattr(site, "func", None), "id", "") in ("type", "id"):
        return Unknown()  # its fields play no part
    if isinstance(first, Instance | Class):
        first = Seq([b.value for b in getattr(first, "slots", {}).values() if nodes_in(b.value)])
    interpreter.lose_sight([first], "code that inspects it")
    return Unknown()


@_models("eval", "exec", "globals", "locals", "vars")
def _reflection(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    scope = arguments.positional[0] if isinstance(_first(arguments), Instance) else interpreter.frame
    if not arguments.positional or not isinstance(_first(arguments), Unknown) or "vars" not in ast.dump(site):
        interpreter.lose_sight(
            [b.value for b in getattr(scope, "slots", {}).values()], "code that looks names up"
        )
    return Unknown()
