"""A flow: the variables that hold one element of a dataset, and the statements that wait to join it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element, Structure


@dataclass
class Opening:
    """An expression that stands for one element of a dataset."""

    expression: ast.expr
    dataset: Chain
    structure: Structure
    noun: str = "example"  # names the map function
    target: ast.expr | None = None  # the only one of the statement's targets that is still needed
    stays_a_list: bool = False
    name: str = ""  # for the element, where the code that read the target has been rewritten to read this

    @property
    def is_packed(self) -> bool:
        return self.structure is Structure.PACKED


@dataclass
class Sink:
    """Where elements end: a batch, a call of a function that batches them, or a `return`."""

    node: ast.AST
    carriers: list[ast.expr]  # its parts that hold the element
    element: Callable[[], Element]
    finish: Callable[[Chain, Namer], None]
    parallel_calls: str = ""
    without_flow: Callable[[], Chain] | None = None  # the dataset, if the tensors are constant
    hoist: Callable[[ast.For], None] | None = None  # makes one dataset serve every pass of a loop
    packs: bool = False  # its element is packed
    allows_single: bool = True  # another branch may go on with single elements


@dataclass(frozen=True)
class Input:
    dataset: str
    parameters: tuple[str, ...]  # of a function that maps it
    is_spread: bool
    is_own: bool = True  # `dataset` is a variable that may be assigned again
    is_shared: bool = False  # for one that is kept in an attribute
    holds: Element | None = None  # if its element is an expression that no parameters stand for
    is_packed: bool = False  # the parameters are then what its one element is unpacked into

    @property
    def names(self) -> list[str]:
        return [parameter.lstrip("*") for parameter in self.parameters]

    @property
    def targets(self) -> str:
        """What to assign an element to."""
        is_whole = self.parameters[0].startswith("*")
        return self.names[0] if is_whole else Element.of(self.names, self.is_spread).code

    def is_same_as(self, element: Element, edits: ModuleEdits) -> bool:
        if self.is_packed:
            return element == Element.packed(self.names) and self.is_spread == (len(self.names) > 1)
        if self.holds:
            return edits.spelled(element.code) == edits.spelled(self.holds.code)
        if self.parameters[0].startswith("*"):
            return element.code in (self.names[0], f"tuple({self.names[0]})")
        return edits.spelled(element.code) == Element.of(self.names, self.is_spread).code


@dataclass(eq=False)
class Flow:
    inputs: list[Input]
    held: set[str]
    start: ast.AST
    noun: str = "example"
    pending: list[ast.stmt] = field(default_factory=list)
    has_ended: bool = False  # on some other path, so it may go unused on this one
    is_shared: bool = False  # each element goes to only one of the dataset's readers
    observed: list[Input] = field(default_factory=list)  # its inputs when their variables were set outside

    @property
    def given(self) -> list[str]:
        return [name for one in self.inputs for name in one.names]

    @property
    def is_settled(self) -> bool:
        return not self.pending and len(self.inputs) == 1

    def is_twin_of(self, other: Flow) -> bool:
        return (self.inputs, self.pending) == (other.inputs, other.pending)

    def copy(self) -> Flow:
        return replace(self, inputs=list(self.inputs), held=set(self.held), pending=list(self.pending))


@dataclass
class ScopeWork:
    """What is to happen in one function, or in a module's own code."""

    openings: list[Opening] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    given: Input | None = None  # a dataset that it has from the start
    kept: Input | None = None  # one that it leaves in an attribute
    kept_window: str = ""  # the step before the iterator through which it is shared
    kept_is_read: bool = False  # the attributes that held the element are still needed
    parallel_calls: str = ""  # for map functions whose sink asks for none
    # Set if several batches take the same examples: gives the shared form of a dataset, before a statement.
    share: Callable[[ast.stmt, str], str] | None = None
    may_observe: bool = False  # flows may be packed, and code outside may get their variables
    # Set if that code evaluates them: gives code for one element of a dataset, before a statement.
    take_one: Callable[[ast.stmt, str], str] | None = None
    stays: set[ast.stmt] = field(default_factory=set)  # statements that no map function could hold
    draws: set[ast.stmt] = field(default_factory=set)  # statements that make random numbers for each element
    queues: set[ast.stmt] = field(default_factory=set)  # statements that make a queue, which no map may hold
    # Loops over a list that holds an example for each thread, and will hold a dataset for each.
    relays: list[ast.For] = field(default_factory=list)
    handing: set[ast.stmt] = field(default_factory=set)  # statements that pass such a list on
    ignored: set[ast.AST] = field(default_factory=set)  # statements and comprehensions that are going away
