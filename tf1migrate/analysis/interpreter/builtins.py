"""The functions of Python and its libraries through which graph values can be followed."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import reduce

from tf1migrate.analysis.interpreter.containers import copy_of, items_of, set_item, update
from tf1migrate.analysis.interpreter.state import Arguments, Machine
from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Control,
    Entry,
    External,
    Function,
    Instance,
    Map,
    Method,
    NamedTuple,
    Node,
    Origin,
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

Model = Callable[[Machine, Arguments, ast.AST], Value | None]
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


def call_external(machine: Machine, name: str, arguments: Arguments, site: ast.AST) -> Value:
    model = MODELS.get(name.replace("six.moves.xrange", "builtins.range").replace("six.moves.", "builtins."))
    if model and (result := model(machine, arguments, site)):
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
    if graph_values and on_shapes and all(node.role is ValueKind.SHAPE for node in graph_values):
        return machine.node(name, ValueKind.SHAPE, site, numbered(values))
    if last in _IN_PLACE and last != "next":
        machine.note_change(*values[:1], surely=True)
    if "out" in arguments.keywords:
        machine.note_change(arguments.keywords["out"], surely=True)
    call_unseen(machine, arguments, f"`{name.removeprefix('builtins.')}`", may_change=not harmless)
    return returned_by(
        machine, name, arguments, Unknown() if last in _COPIES or not harmless else view_of(values)
    )


def returned_by(
    machine: Machine, name: str, arguments: Arguments, result: Unknown, *receiver: Value
) -> Unknown:
    if not arguments.open:
        result.origin = Origin(name, [*receiver, *arguments.positional], arguments.keywords, machine.time)
    return result


def numbered(values: list[Value]) -> dict[str, Value]:
    return {str(position): value for position, value in enumerate(values)}


def call_unseen(machine: Machine, arguments: Arguments, callee: str, may_change: bool = True) -> None:
    """Account for a call into code that we cannot see."""
    values = arguments.values()
    machine.lose_sight(values, callee)
    if may_change:
        machine.note_change(*values)
    for leaf in (leaf for value in values for leaf in leaves(value)):
        if isinstance(leaf, Function | Method | Partial):
            machine.lose_sight([machine.call(leaf, Arguments(open=True))], callee)
        elif isinstance(leaf, Instance) and may_change:
            machine.lose_sight([binding.value for binding in leaf.slots.values()], callee)


def _first(arguments: Arguments) -> Value:
    return arguments.positional[0] if arguments.positional else Seq([])


def _is_opaque(arguments: Arguments) -> bool:
    return any(
        isinstance(value, Node) and value.role is not ValueKind.DATASET for value in arguments.positional
    )


def _derived(machine: Machine, name: str, arguments: Arguments, site: ast.AST) -> Node:
    shapes_only = all(node.role is ValueKind.SHAPE for node in graph_values_in(*arguments.values()))
    role = ValueKind.SHAPE if shapes_only or name == "len" else ValueKind.TENSOR
    return machine.node(f"builtins.{name}", role, site, numbered(arguments.values()))


def _converter(kind: str) -> Model:
    def convert(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
        if _is_opaque(arguments):
            return _derived(machine, kind, arguments, site)
        found = items_of(machine, _first(arguments), site)
        return machine.seq(list(found.items), kind, found.exact)

    return convert


_models("list", "tqdm.tqdm")(_converter("list"))
_models("tuple")(_converter("tuple"))


@_models("iter", "sorted", "reversed")
def _reordered(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Node) and first.role is ValueKind.DATASET:
        return first
    if arguments.keywords or not isinstance(first, Seq | Map):
        return None
    return machine.seq(list(items_of(machine, first, site).items), exact=False)


@_models("next")
def _next(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Seq) or isinstance(first, Node) and first.role is ValueKind.DATASET:
        return machine.merge([*items_of(machine, first, site).items, *arguments.positional[1:]])
    return None


@_models("range", "xrange", "tqdm.trange")
def _range(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    bounds = [literal(value) for value in arguments.positional]
    if (
        0 < len(bounds) < 4
        and all(type(bound) is int and abs(bound) < 2**31 for bound in bounds)
        and bounds[2:] != [0]
    ):
        numbers = range(*bounds)
        if len(numbers) <= _LONGEST_RANGE:
            return machine.seq([Const(number) for number in numbers], "tuple")
    return None


@_models("zip")
def _zip(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    columns = [items_of(machine, value, site) for value in arguments.positional]
    if not arguments.open and all(column.exact for column in columns):
        return machine.seq(
            [machine.seq(list(r), "tuple") for r in zip(*(c.items for c in columns), strict=False)]
        )
    counts = [len(column.items) for column in columns if column.exact and not is_data(column)]
    if arguments.open:
        return machine.seq(
            [machine.seq([i for c in columns for i in c.items], "tuple", exact=False)], exact=False
        )
    rows = [
        machine.seq(
            [c.items[n] if c.exact and n < len(c.items) else machine.merge(c.items) for c in columns], "tuple"
        )
        for n in range(min(counts, default=1))
    ]
    return machine.seq(list(rows), exact=False)


@_models("enumerate")
def _enumerate(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    found = items_of(machine, _first(arguments), site)
    start = literal((arguments.values()[1:] or [Const(0)])[0])
    counted = found.exact and isinstance(start, int)
    pairs = [
        machine.seq([Const(start + n) if counted else Unknown(), i], "tuple")
        for n, i in enumerate(found.items)
    ]
    return machine.seq(list(pairs), exact=found.exact)


@_models("map")
def _map(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    rows = _zip(machine, Arguments(arguments.positional[1:]), site)
    assert isinstance(rows, Seq)
    results = [
        machine.call(_first(arguments), Arguments(items_of(machine, r, site).items)) for r in rows.items
    ]
    return machine.seq(results, exact=rows.exact)


@_models("functools.reduce")
def _reduce(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    if len(arguments.positional) < 2 or all(map(is_data, arguments.positional[1:])):
        return None
    function, given, *start = arguments.positional
    found = items_of(machine, given, site)
    if not found.exact or not (terms := [*start, *found.items]):
        return None
    return reduce(lambda total, term: machine.call(function, Arguments([total, term])), terms)


@_models("threading.Thread")
def _thread(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    """The target runs at a time that is not known, and perhaps never."""
    target, given = arguments.keywords.get("target"), arguments.keywords.get("args", Seq([]))
    if target is None or "kwargs" in arguments.keywords or not (isinstance(given, Seq) and given.exact):
        return None
    with machine.recording(Control(site, repeats=True)):
        machine.call(target, Arguments(list(given.items)))
    return Unknown()


@_models("len")
def _len(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    if isinstance(first, Seq | Map):
        found = items_of(machine, first, site)
        return (
            Const(len(found.items))
            if found.exact and found.kind != "set"
            else returned_by(machine, "builtins.len", arguments, Unknown())
        )
    return _derived(machine, "len", arguments, site) if _is_opaque(arguments) else None


@_models("sum", "abs", "pow")
def _arithmetic(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    return _derived(machine, "sum", arguments, site) if graph_values_in(*arguments.values()) else None


@_models("dict", "collections.OrderedDict")
def _dict(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    result = Map({}, exact=not arguments.open, control=machine.control)
    for source in arguments.positional:
        update(machine, result, _zipped_feeds(machine, source, site) or source, site)
    for keyword, value in arguments.keywords.items():
        set_item(machine, result, Const(keyword), value, None)
    result.changes.clear()
    return result


def _zipped_feeds(machine: Machine, pairs: Value, site: ast.AST) -> Seq | None:
    """In `dict(zip(placeholders, values))`, there is a value for each placeholder, or the run fails."""
    zipped = site.args[0] if isinstance(site, ast.Call) and len(site.args) == 1 else None
    if not (isinstance(zipped, ast.Call) and getattr(zipped.func, "id", "") == "zip" and zipped.args):
        return None
    keys = machine.trace.values(zipped.args[0])[-1:]
    if not (keys and isinstance(keys[0], Seq) and keys[0].exact and isinstance(pairs, Seq)):
        return None
    nodes = nodes_in(keys[0])
    if nodes != keys[0].items or any(node.op != "placeholder" or "input" in node.arguments for node in nodes):
        return None
    machine.trace.keys += [(zipped.args[0], machine.step, node) for node in nodes]
    return machine.seq(pairs.items)


@_models("copy.copy")
def _copy(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    first = _first(arguments)
    return copy_of(machine, first) if isinstance(first, Map) else None


@_models("six.iteritems")
def _items(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    return machine.call(Method(_first(arguments), "items"), Arguments())


@_models("isinstance")
def _isinstance(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    value, kinds = _first(arguments), leaves(arguments.positional[-1]) if arguments.positional else []
    names = {kind.name if isinstance(kind, External) else "?" for kind in kinds}
    if all(name.startswith("builtins.") for name in names):
        if isinstance(value, Seq | Map):
            return Const(f"builtins.{getattr(value, 'kind', 'dict')}" in names)
        if isinstance(value, Const):
            return Const(any(f"builtins.{kind.__name__}" in names for kind in type(value.value).__mro__))
        return _derived(machine, "len", arguments, site) if _is_opaque(arguments) else Unknown()
    machine.lose_sight([value], "`isinstance`, which answers differently for eager tensors")
    return Unknown()


@_models("collections.namedtuple")
def _namedtuple(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    fields = literal(arguments.values()[1]) if len(arguments.values()) > 1 else ...
    fields = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    return NamedTuple(tuple(fields)) if isinstance(fields, list | tuple) else None


@_models("functools.partial")
def _partial(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    return Partial(_first(arguments), arguments.positional[1:], arguments.keywords)


@_models("super")
def _super(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    function, receiver = machine.frame.function, machine.frame.receiver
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
def run_main(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    given = arguments.keywords.get("main") or (arguments.positional or [Const(None)])[0]
    top = [*machine.frame.callers()][-1].slots.get("main")
    main = top.value if literal(given) is None and top else given
    machine.call(main, Arguments([Unknown()]))
    return Unknown()


@_models("hasattr", "callable", "type", "id")
def _inspection(machine: Machine, arguments: Arguments, site: ast.AST) -> Value:
    first = _first(arguments)
    if isinstance(first, Instance) and getattr(getattr(site, "func", None), "id", "") in ("type", "id"):
        return Unknown()  # its fields play no part
    if isinstance(first, Instance | Class):
        first = Seq([b.value for b in getattr(first, "slots", {}).values() if nodes_in(b.value)])
    machine.lose_sight([first], "code that inspects it")
    return Unknown()


@_models("eval", "exec", "globals", "locals", "vars")
def _reflection(machine: Machine, arguments: Arguments, site: ast.AST) -> Value | None:
    scope = arguments.positional[0] if isinstance(_first(arguments), Instance) else machine.frame
    if not arguments.positional or not isinstance(_first(arguments), Unknown) or "vars" not in ast.dump(site):
        machine.lose_sight(
            [b.value for b in getattr(scope, "slots", {}).values()], "code that looks names up"
        )
    return Unknown()
