"""Make one function of the statements that a run needs."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, ValueKind, upstream
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS
from tf1migrate.codemods.sessions.plan.function_kinds import Unit
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import Request, default_of
from tf1migrate.codemods.sessions.steps.items import TAPE, Item
from tf1migrate.codemods.sessions.steps.outline import Outline
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.tidying import check_order, tidied
from tf1migrate.codemods.sessions.syntax import contains, names_in, owner_of
from tf1migrate.source.syntax import block_of, end_of, start_of

Result = Callable[[SliceWriter], str | None]
_GATHERING = (Op.INITIALIZE, Op.RESET, Op.GROUP, Op.MERGED, Op.OP)


@dataclass(eq=False)
class StepFunction:
    unit: Unit
    items: list[Item]
    inputs: dict[Node, str]  # its parameters; an unpacked element has several names
    result: str | None
    stem: str  # of its name
    statements: set[ast.stmt]  # the old ones that it takes over
    place: ast.stmt | None = None  # in a function or module: the statement that it is defined after
    is_before: bool = False  # or before
    gradients: int = 0  # how many its tape gives
    is_compiled: bool = False
    name: str = ""  # the function table gives it
    extra_parameters: list[str] = field(default_factory=list)  # of a function that others share

    @property
    def parameters(self) -> list[str]:
        names = [
            name if (default := default_of(node)) is ... else f"{name}={default!r}"
            for node, name in self.inputs.items()
        ]
        return names + self.extra_parameters


def _in_signature_order(inputs: dict[Node, str]) -> dict[Node, str]:
    return dict(sorted(inputs.items(), key=lambda pair: (default_of(pair[0]) is not ..., pair[0].time)))


def unit_of(program: TracedProgram, request: Request) -> Unit:
    """The one function, module or object whose statements compute all that is asked for."""
    computed = _computed(program, request)
    if not computed:
        first = next(iter(request.needed))
        is_own_reset = first.op == Op.RESET and "dataset" not in first.sources
        return program.units.of((first.facts["iterator"] if is_own_reset else first).step.frame)
    unit = program.units.of(computed[0].step.frame)
    if len({frame.module for frame in unit.frames}) > 1:
        raise Obstacle.OUT_OF_SCOPE.at(computed[0], "classes in several files each build part of this graph")
    for node in computed:
        if program.units.of(node.step.frame) is not unit:
            raise Obstacle.OUT_OF_SCOPE.at(
                node, "this adds to a graph that another function, module or object has begun"
            )
    return unit


def _computed(program: TracedProgram, request: Request) -> list[Node]:
    cut = {node for node in request.fed if node.op != Op.PLACEHOLDER}
    per_run = (node for node in request.needed if node in program.staging.per_run and node not in cut)
    work = (
        node for node in per_run if node.value_kind is not ValueKind.VARIABLE and node.op not in _GATHERING
    )
    return sorted(work, key=lambda node: node.time)


def own_reads(request: Request) -> list[Node]:
    """The `get_next` nodes whose elements the caller could pass."""
    read = list(request.iterators.values())
    return [node for node, iterator in request.iterators.items() if read.count(iterator) == 1]


def step_function(
    program: TracedProgram, unit: Unit, request: Request, result: Result, stem: str
) -> StepFunction:
    writer = SliceWriter(program, unit, request)
    for node in _computed(program, request):
        writer.want_node(node)
    code = result(writer)
    writer.settle()
    returned = names_in(program.copies.tree(code or ""))
    items = _with_watches(writer, tidied(Outline(writer).items(), request, returned))
    statements = {*writer.wanted, *(statement for statement, extras in writer.extras.items() if extras)}
    function = StepFunction(unit, items, _in_signature_order(writer.inputs), code, stem, statements)
    function.is_compiled = request.converted and not writer.rebinds
    _place(function, writer)
    if writer.uses_tape:
        _record(function, request)
    _unpack_elements(function, request, returned)
    check_order(function.items, function.inputs, next(iter(request.needed)))
    return function


def _with_watches(writer: SliceWriter, items: list[Item]) -> list[Item]:
    for code in writer.watched:
        watch = Item(writer.program.copies, [f"{TAPE}.watch({code})"], 0, is_watch=True)
        sources = (n for n, item in enumerate(items, 1) if watch.reads.intersection(item.writes))
        items.insert(max(sources, default=0), watch)
    return items


def _record(function: StepFunction, request: Request) -> None:
    """Put under a tape all that the gradients are taken through."""
    gradients = [node for node in request.needed if node.op in GRADIENTS]
    losses = [n for node in gradients for n in node.inputs if n.value_kind is ValueKind.TENSOR]
    given = (Op.PLACEHOLDER, Op.GET_NEXT, Op.COMPONENT)
    forward = {node for node in upstream(losses, request.fed) if node.op not in given}
    if any(node.op in GRADIENTS for node in forward):
        raise Obstacle.GRADIENTS.at(gradients[-1], "gradients are taken of gradients")
    items = function.items
    positions = [
        n for n, item in enumerate(items) if item.taped or item.is_watch or forward & set(item.nodes)
    ]
    for item in items[positions[0] : positions[-1] + 1] if positions else items:
        item.is_recorded = True
    function.gradients = len(gradients)


def _unpack_elements(function: StepFunction, request: Request, returned: set[str]) -> None:
    """`x, y = batch` at the top of a function makes `x` and `y` its parameters."""
    for node in request.supplied:
        name = function.inputs.get(node)
        users = [item for item in function.items if name in item.reads]
        taking = users[0].assignment if len(users) == 1 and name not in returned else None
        if taking and taking.value == name and len(users[0].writes) == len(taking.names):
            function.inputs[node] = ", ".join(taking.names)
            function.items.remove(users[0])
            function.statements -= {users[0].statement}


def _place(function: StepFunction, writer: SliceWriter) -> None:
    """After the last statement that it takes over, in the innermost block that the run is in too."""
    if function.unit.is_class:
        return
    site, home = writer.site, function.unit.frames[0].node
    inputs = [node.step.statement for node in function.inputs if node.step.frame is function.unit.home]
    own = [s for s in (*function.statements, *inputs) if not (site and contains(s, site))]
    last = max(own, key=lambda statement: (end_of(statement)[0], start_of(statement)[1]), default=site)
    if last is None:
        raise Obstacle.OUT_OF_SCOPE.at(
            next(iter(writer.request.needed)), "there is no place to define this step"
        )
    function.is_before = last is site or site is not None and site.lineno < last.lineno
    last = site if site and function.is_before else last
    while (owner := owner_of(last)) is not home:
        is_shared = site and any(contains(sibling, site) for sibling in block_of(last))
        if is_shared:
            break
        assert isinstance(owner, ast.stmt)
        last = owner
    function.place = last
