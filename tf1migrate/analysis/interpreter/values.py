"""What the interpreter knows about a Python value, and about where it was made."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from tf1migrate.analysis.interpreter.facts import NodeFacts
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.module import Module
from tf1migrate.catalog.symbols import Kind
from tf1migrate.core.findings import Location


class Value:
    __slots__ = ()


@dataclass(eq=False, repr=False, slots=True)
class LibraryCall:
    """A call into a library. A method is named `.method`, and its receiver comes first."""

    name: str
    positional: list[Value]
    keywords: dict[str, Value]
    time: int

    def argument(self, position: int, name: str) -> Value:
        return (
            self.positional[position]
            if position < len(self.positional)
            else self.keywords.get(name, Const(None))
        )


@dataclass(eq=False, repr=False, slots=True)
class Unknown(Value):
    """Ordinary data. It holds no graph value: one that is put into it is recorded as an escape."""

    changes: tuple[int, ...] = ()  # times at which it may have been changed in place
    edits: tuple[int, ...] = ()  # those of them at which it surely was
    sources: tuple[Unknown, ...] = ()  # the data that this may be, or be a view of
    origin: LibraryCall | None = None  # the call that returned it

    def roots(self) -> list[Unknown]:
        return list(self.sources) or [self]


@dataclass(eq=False, repr=False, slots=True)
class Const(Value):
    value: Any


@dataclass(eq=False, repr=False, slots=True)
class External(Value):
    """A name from outside the project: "numpy.zeros", "builtins.len"."""

    name: str


@dataclass(eq=False, repr=False, slots=True)
class Control:
    """A loop or a branch: code that runs an unknown number of times."""

    node: ast.AST
    repeats: bool
    fork: int = 0  # the same for the arms of one branch


@dataclass(eq=False, repr=False, kw_only=True)
class Container(Value):
    exact: bool = True  # if not, its members are a sample: any may be absent, or there many times
    control: tuple[Control, ...] = ()
    changes: list[Step] = field(default_factory=list)
    merged: tuple[Container, ...] = ()  # the containers that it stands for after a branch


@dataclass(eq=False, repr=False)
class Seq(Container):
    items: list[Value]
    kind: str = "list"  # or "tuple", "set"
    fields: tuple[str, ...] = ()  # of a named tuple
    maker: ast.expr | None = None  # the expression that names a named tuple's class


@dataclass(eq=False, repr=False, slots=True)
class Entry:
    key: Value
    value: Value
    key_node: ast.expr | None = None
    certain: bool = True


@dataclass(eq=False, repr=False)
class Map(Container):
    entries: dict[object, Entry]  # by `key_of`


@dataclass(eq=False, repr=False)
class Choice(Value):
    """One of several values that are too unlike to merge, such as a tensor and None."""

    options: tuple[Value, ...]


@dataclass(eq=False, repr=False, slots=True)
class Binding:
    owner: Namespace
    name: str
    value: Value
    steps: tuple[Step, ...]  # that may have made it; none for a parameter
    time: int


@dataclass(eq=False, repr=False, kw_only=True)
class Namespace:
    slots: dict[str, Binding] = field(default_factory=dict)
    history: list[Binding] = field(default_factory=list)
    born: int = 0


@dataclass(eq=False, repr=False)
class Frame(Namespace):
    """One execution of a module, function, class body, lambda or comprehension."""

    module: Module
    node: ast.AST
    outer: Frame | None = None  # whose variables it sees
    caller: Step | None = None
    call: ast.Call | None = None  # None when outside code, or a probe, called it
    function: Function | None = None
    receiver: Value | None = None
    arguments: dict[str, ast.expr] = field(default_factory=dict)  # what the call passed, by parameter
    steps: list[Step] = field(default_factory=list)
    returns: list[Value] = field(default_factory=list)
    result: Value | None = None
    may_have_left: bool = False

    @property
    def body(self) -> list[ast.stmt]:
        return self.node.body if isinstance(self.node, ast.Module | ast.FunctionDef | ast.ClassDef) else []

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, ast.FunctionDef) else ""

    def enclosing(self) -> Iterator[Frame]:
        """This frame, then those whose variables it sees."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.outer

    def callers(self) -> Iterator[Frame]:
        """This frame, then those that wait for it."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.caller.frame if frame.caller else None


@dataclass(eq=False, repr=False, slots=True)
class Step:
    """One execution of a statement, or of the header of a compound one."""

    statement: ast.stmt
    frame: Frame
    time: int
    control: tuple[Control, ...]
    nodes: list[Node] = field(default_factory=list)
    calls: list[Frame] = field(default_factory=list)

    @property
    def location(self) -> Location:
        return self.frame.module.location(self.statement)


@dataclass(eq=False, repr=False)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    outer: Frame
    defaults: dict[str, Value]
    style: str = ""  # "staticmethod", "classmethod", "property", or "wrapped" by another decorator
    owner: Class | None = None


@dataclass(eq=False, repr=False)
class Class(Value):
    body: Frame
    bases: list[Value]

    def __post_init__(self) -> None:
        inherited = [found for base in self.bases if isinstance(base, Class) for found in base.lineage()]
        self._lineage = [self, *reversed(dict.fromkeys(reversed(inherited)))]

    def lineage(self) -> list[Class]:
        return list(self._lineage)


@dataclass(eq=False, repr=False)
class Instance(Value, Namespace):
    of: Class
    step: Step


@dataclass(eq=False, repr=False, slots=True)
class Method(Value):
    receiver: Value
    function: Function | str  # a name, for the methods of built-in and TensorFlow objects


@dataclass(eq=False, repr=False)
class Partial(Value):
    function: Value
    positional: list[Value]
    keywords: dict[str, Value]


@dataclass(eq=False, repr=False)
class NamedTuple(Value):
    fields: tuple[str, ...]


@dataclass(eq=False, repr=False)
class Imported(Value):
    """A module of the project, or a name in one. It is run when something first looks into it."""

    path: Path
    name: str | None = None


class ValueKind(Enum):
    TENSOR = auto()  # or a structure of tensors whose form is not known
    OPERATION = auto()  # has no value
    SHAPE = auto()  # a Python value worked out from a tensor's static shape or dtype
    VARIABLE = auto()
    DATASET = auto()
    ITERATOR = auto()
    HANDLE = auto()
    TABLE = auto()
    LAYER = auto()
    METRIC = auto()
    OPTIMIZER = auto()
    SAVER = auto()
    SUMMARY = auto()
    WRITER = auto()
    SESSION = auto()
    SUPERVISOR = auto()
    HOOK = auto()
    CONFIG = auto()
    GRAPH = auto()
    CONTEXT = auto()  # scopes and other `with` blocks
    QUEUE = auto()  # queues, readers and coordinators
    OBJECT = auto()  # means the same with no graph: feature specs, initializers, protos


@dataclass(eq=False, repr=False)
class Node(Value):
    """An operation or a resource."""

    op: Op | ApiName
    value_kind: ValueKind
    kind: Kind
    expression: ast.AST
    step: Step
    frame: Frame  # that holds the expression; it differs from the step's inside a lambda
    time: int
    graph: Graph
    arguments: dict[str, Value]  # by TF1 parameter; "self" is a method's receiver, "0".. unnamed ones
    sources: dict[str, ast.expr]  # the arguments' expressions, where they have one
    inputs: list[Node]
    controls: list[Node] = field(default_factory=list)
    traced: bool = False  # made inside a dataset's function, so it is part of the dataset
    facts: NodeFacts = field(default_factory=NodeFacts)

    @property
    def location(self) -> Location:
        return self.step.location

    @property
    def receiver_source(self) -> ast.expr:
        """The `x` of `x.method()` or `x.attribute`."""
        attribute = self.expression.func if isinstance(self.expression, ast.Call) else self.expression
        assert isinstance(attribute, ast.Attribute)
        return attribute.value

    def constant(self, parameter: str, default: Any = None) -> Any:
        """An argument's value; `...` if it is not known."""
        return literal(self.arguments[parameter]) if parameter in self.arguments else default

    def __repr__(self) -> str:
        return f"<{self.op} {self.value_kind.name.lower()} line {self.step.statement.lineno}>"


@dataclass(eq=False, repr=False)
class Graph:
    control: tuple[Control, ...] = ()  # the loops and branches that it is made in
    variables: list[Node] = field(default_factory=list)
    shared: dict[str, Node] = field(default_factory=dict)  # what `get_variable` made, by name
    collections: dict[str, list[tuple[Value, Step]]] = field(default_factory=dict)
    names: dict[str, list[Step]] = field(default_factory=dict)  # who took each, for TF1 numbered them
    named: dict[str, list[Node]] = field(default_factory=dict)  # what was given `name=`, in lower case
    unnamed: set[str] = field(default_factory=set)  # what TF1 may have called the other operations


def key_of(value: Value) -> object:
    known = literal(value) if isinstance(value, Const | Seq) else ...
    return value if known is ... or isinstance(known, list | dict) else ("constant", repr(known))


def literal(value: Value) -> Any:
    """The Python value, if all of it is known; else `...`."""
    if isinstance(value, Const):
        return value.value
    if isinstance(value, Seq) and value.exact and value.kind != "set":
        items = [... if item is value else literal(item) for item in value.items]
        return ... if any(item is ... for item in items) else items if value.kind == "list" else tuple(items)
    return ...


def members(value: Value) -> list[Value]:
    if isinstance(value, Seq):
        return value.items
    if isinstance(value, Map):
        return [entry.value for entry in value.entries.values()]
    return list(value.options) if isinstance(value, Choice) else []


_STRUCTURES = (Container, Choice)
_PLAIN = (Unknown, Const, External)


def leaves(value: Value) -> list[Value]:
    """What a structure holds, in order. A dict's keys are not among them."""
    if not isinstance(value, _STRUCTURES):
        return [value]
    found: list[Value] = []
    pending, seen = [iter(members(value))], {value}
    while pending:
        for member in pending[-1]:
            if not isinstance(member, _STRUCTURES):
                found.append(member)
            elif member not in seen:
                seen.add(member)
                pending.append(iter(members(member)))
                break
        else:
            pending.pop()
    return found


def nodes_in(*values: Value) -> list[Node]:
    nodes = []
    for value in values:
        if isinstance(value, Node):
            nodes.append(value)
        elif isinstance(value, _STRUCTURES):
            nodes += [leaf for leaf in leaves(value) if isinstance(leaf, Node)]
    return nodes


def held_by(value: Value | None) -> list[Node]:
    """The nodes in a structure, and in the attributes of the objects in it."""
    found = leaves(value) if value else []
    slots = (b.value for leaf in found if isinstance(leaf, Instance) for b in leaf.slots.values())
    return nodes_in(*found, *slots)


def graph_values_in(*values: Value) -> list[Node]:
    nodes = nodes_in(*values)
    for value in values:
        if isinstance(value, Map):
            nodes += nodes_in(*[entry.key for entry in value.entries.values()])
    return nodes and [node for node in nodes if node.value_kind is not ValueKind.OBJECT]


def is_data(value: Value) -> bool:
    """Whether nothing is lost by forgetting all about it."""
    return isinstance(value, _PLAIN) or (
        not graph_values_in(value) and all(isinstance(leaf, (*_PLAIN, Node)) for leaf in leaves(value))
    )


def view_of(values: Iterable[Value]) -> Unknown:
    roots = (
        root
        for value in values
        for leaf in leaves(value)
        if isinstance(leaf, Unknown)
        for root in leaf.roots()
    )
    return Unknown(sources=tuple(dict.fromkeys(roots))[:64])


def upstream(start: Iterable[Node], stop: Iterable[Node] = ()) -> dict[Node, None]:
    """The nodes that evaluating `start` evaluates. Those in `stop` are included, but not their inputs."""
    cut = set(stop)
    found: dict[Node, None] = {}
    pending = list(start)
    while pending:
        node = pending.pop()
        if node not in found:
            found[node] = None
            if node not in cut:
                pending += node.inputs + node.controls
    return found
