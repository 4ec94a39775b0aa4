"""What is known about a node besides its arguments. A key is there only where it applies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from tf1migrate.analysis.interpreter.state import VariableScope
    from tf1migrate.analysis.interpreter.values import Control, Frame, Graph, Node, Step, Value
    from tf1migrate.analysis.shapes.spec import NestedSpec
    from tf1migrate.analysis.tf_models.slots import Slot


class _AnyNode(TypedDict, total=False):
    symbol: str  # the catalogue name or `.method` that was called
    is_tf2: bool
    name: str | None  # TF1's full name; None if it is not known
    of: Node  # what a `reuse` or a `by_name` node found
    callee: Control  # the arm, where one of several things may have been called
    entered: list[Step]  # the `with` statements that it is used in


class _Tensor(TypedDict, total=False):
    spec: NestedSpec  # kept by `spec_of`
    set_shape: list[Node]
    length: int | None  # of a structure of tensors
    callbacks: list[Value]  # what the functions given to `cond` and the like returned
    inner: list[Node]  # what they made
    may_be_none: bool  # a gradient
    in_sequence: bool  # a feature among a SequenceExample's feature lists
    tag: str | None  # of a summary


class _Variable(TypedDict, total=False):
    trainable: object  # `...` if it is not known
    local: bool
    initializing_scope: Node | None  # the variable scope that sets its default initializer
    may_be_scoped: bool  # its name may have a prefix that is not known
    is_reshaped: bool
    owner: Node  # the layer, optimizer or metric that made it
    part: str  # the attribute of its layer that holds it
    slot: Slot
    metric: Node


class _Layer(TypedDict, total=False):
    layer_kind: str
    calls: list[Node]
    layer: Node  # that a call applies
    layers: list[Node]  # of a Sequential
    is_built: bool


class _Training(TypedDict, total=False):
    variables: list[Node]  # that it holds, trains, saves or initializes
    writes: list[Node]  # the variables that evaluating it changes
    optimizer: Node
    slots: dict[Slot, Node]
    regularizer: Value


class _Input(TypedDict, total=False):
    element: Value  # of a dataset, or what `get_next` returns
    path: tuple[object, ...]  # of a component, within its element
    result: Value | None  # of a dataset's function
    frame: Frame | None  # of a dataset's function
    applied: Node  # the transformation given to `Dataset.apply`
    yields: Value  # of a generator
    dataset: Node
    iterator: Node
    style: str  # of an iterator
    example: Value  # what is put into a queue or a batch
    queue: Node
    runner: Node
    reader: Value  # what the reader's class of a slim dataset makes, if it is the program's own
    fillings: dict[Node, None]  # the enqueues that a queue's runners run


class _Context(TypedDict, total=False):
    graph: Graph
    scope: VariableScope
    key: object  # of a collection
    members: Sequence[Value]
    exact: bool  # whether the members are all known


class NodeFacts(_AnyNode, _Tensor, _Variable, _Layer, _Training, _Input, _Context, total=False):
    pass
