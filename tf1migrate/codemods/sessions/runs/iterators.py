"""Choose how each iterator is read: by `for`, by `next` on NumPy values, or by `get_next`."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import External, Node, Unknown, leaves
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.facts import is_in_later_cell, is_managed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import Paths
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.runs.placing import can_precede, is_vacant
from tf1migrate.codemods.sessions.runs.planning import RunPlan
from tf1migrate.codemods.sessions.runs.run_step import RunStep, element_path
from tf1migrate.codemods.sessions.syntax import contains, owner_of
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.source.syntax import block_of


@dataclass
class Drain:
    """A loop that runs one step until the data ends."""

    step: RunStep
    statement: ast.stmt  # the outer one of the `while` and the `try`
    loop: ast.While
    guard: ast.Try
    body: list[ast.stmt]
    ending: list[ast.stmt]  # the handler, less a final `break`
    reset: RunStep | None = None  # that starts each pass, if the loop goes over the dataset itself


class Iterators:
    def __init__(self, program: TracedProgram, runs: RunPlan) -> None:
        self.program, self._runs = program, runs
        self._paths = Paths(program, program.kept.spelling, adds_fields=True)
        self.drains: dict[ast.stmt, Drain] = {}
        self.loop_variables: dict[ast.AST, str] = {}
        self.elided: set[ast.AST] = set()  # by the expression that made the iterator
        self._looped: set[ast.AST] = set()  # only one `for` reads these, so the dataset itself will do
        self.numpy: set[ast.AST] = set()
        self.rebound: set[ast.AST] = set()  # another function than their maker starts these again
        self.declarations: dict[ast.AST, dict[str, None]] = defaultdict(dict)  # for such a function
        readers: dict[ast.AST, list[RunStep]] = defaultdict(list)
        for step in runs.steps.values():
            for iterator in step.request.iterators.values():
                readers[iterator.expression].append(step)
            if drain := self._drain(step):
                self.drains.setdefault(drain.statement, drain)
                self.loop_variables[step.run.call] = self._variables(step)
        spare = {
            n.facts["iterator"].expression
            for function in runs.functions
            for item in function.items
            for n in item.nodes
            if n.op == Op.GET_NEXT
        }
        for expression, steps in readers.items():
            if expression not in spare:
                self._choose(expression, steps)
            if expression not in self.elided:
                _check_cells(steps)
        for step in runs.steps.values():
            for reset in step.resets:
                self._declare(step, reset.facts["iterator"])

    def _declare(self, step: RunStep, iterator: Node) -> None:
        frame, maker = step.run.step.frame, iterator.step.frame
        if iterator.expression not in self.elided and maker is not frame:
            target = self._paths.to(iterator, frame, step.run.time) or ""
            if target.isidentifier():
                word = "global" if isinstance(maker.node, ast.Module) else "nonlocal"
                self.declarations[frame.node][f"{word} {target}"] = None
                self.rebound.add(iterator.expression)

    def is_numpy(self, step: RunStep) -> bool:
        return any(iterator.expression in self.numpy for iterator in step.request.iterators.values())

    def started(self, iterator: Node, dataset: str, near: ast.AST) -> str:
        if iterator.expression in self.numpy:
            return f"{operand(dataset)}.as_numpy_iterator()"
        return (
            dataset
            if iterator.expression in self._looped
            else f"{self.program.names.builtin('iter', near)}({dataset})"
        )

    def _choose(self, expression: ast.AST, steps: list[RunStep]) -> None:
        drains = {d.step.run.call: d for d in self.drains.values()}
        resets = [
            s
            for s in self._runs.steps.values()
            if any(r.facts["iterator"].expression is expression for r in s.resets)
        ]
        if all(self._gives_plain_element(step, step.run.call in drains) for step in steps):
            self.numpy.add(expression)
        if not all(step.run.call in drains for step in steps):
            return
        own = list({step.run.call: drains[step.run.call] for step in steps}.values())
        iterators = {step: next(iter(step.request.iterators.values())) for step in steps}
        if not resets:
            if len(own) == 1 and all(_is_single_pass(*pair) for pair in iterators.items()):
                places = ((it.facts["dataset"], s.run.step.frame, s.run.time) for s, it in iterators.items())
                if all(self._paths.to(*place) for place in places):
                    self.elided.add(expression)
                elif expression in self.program.kept.hoists:
                    self._looped.add(expression)
            return
        starts = [self._reset_before(drain, resets) for drain in own]
        if all(starts) and {step.run.call for step in resets} == {step.run.call for step in starts if step}:
            self.elided.add(expression)
            for drain, start in zip(own, starts, strict=True):
                drain.reset = start

    def _gives_plain_element(self, step: RunStep, is_drained: bool) -> bool:
        """`as_numpy_iterator` has no `get_next`, densifies sparse tensors, and its arrays are read-only."""
        path = element_path(self.program.staging, step) if step.is_inline else None
        if path is None or fetches.may_be_sparse(self.program, step.request.supplied[0].facts["element"]):
            return False
        element = step.request.supplied[0].facts["element"]
        if step.value and not path and not fetches.has_same_form(step.value, element, bool(step.targets)):
            return False
        if any(isinstance(leaf, Unknown) and leaf.changes for leaf in leaves(step.run.result)):
            return False
        frames = list(step.run.step.frame.callers())
        callers = [step.run.call, *(frame.call for frame in frames if frame.call)]
        is_guarded = any(
            isinstance(above, ast.Try | ast.GeneratorExp | ast.Lambda)
            for c in callers
            for above in ancestors(c)
        )
        is_lazy = any(
            frame.node.__dict__.get("is_generator")
            or frame.call is None
            and frame.outer
            and frame.name != "main"
            for frame in frames
            if not isinstance(frame.node, ast.Lambda)
        )
        return is_drained or not (is_guarded or is_managed(step.run.session) or is_lazy)

    def _reset_before(self, drain: Drain, resets: list[RunStep]) -> RunStep | None:
        """The reset that always comes before the loop, with no other use of the iterator in between."""
        block = block_of(drain.statement)
        between = block[: block.index(drain.statement)]
        for distance, statement in enumerate(reversed(between)):
            found = [step for step in resets if step.run.step.statement is statement]
            if found:
                step = found[0]
                is_movable = step.function is None or all(
                    self._is_plain_assignment(s) for s in between[len(between) - distance :]
                )
                is_pure = step.run.feeds_node is None or self.program.purity.of_expression(
                    step.run.feeds_node
                )
                names = {
                    n.id
                    for s in between[len(between) - distance :]
                    for n in ast.walk(s)
                    if isinstance(n, ast.Name)
                }
                is_apart = not names & {
                    n.id for n in ast.walk(step.run.feeds_node or ast.Pass()) if isinstance(n, ast.Name)
                }
                return step if len(step.resets) == 1 and is_movable and is_pure and is_apart else None
            if any(_passes_through(step, statement) for step in resets):
                return None
        return None

    def _is_plain_assignment(self, statement: ast.stmt) -> bool:
        return isinstance(statement, ast.Assign) and self.program.purity.of_expression(statement)

    def _drain(self, step: RunStep) -> Drain | None:
        first = statement_of(step.run.call)
        inner = owner_of(first)
        if (
            len(step.request.iterators) != 1
            or len(step.request.supplied) != 1
            or not isinstance(inner, ast.Try | ast.While)
        ):
            return None
        outer = owner_of(inner)
        if inner.body[0] is not first or not can_precede(self.program, step.run.call):
            return None
        if (
            isinstance(inner, ast.Try)
            and isinstance(outer, ast.While)
            and outer.body[0] is inner
            and not inner.finalbody
        ):
            loop, guard, body = outer, inner, [*inner.body, *inner.orelse, *outer.body[1:]]
            ending = guard.handlers[0].body if guard.handlers else []
            jumps = [n for s in ending for n in ast.walk(s) if isinstance(n, ast.Break | ast.Continue)]
            if (
                not ending
                or not isinstance(ending[-1], ast.Break | ast.Return)
                or jumps not in ([], ending[-1:])
            ):
                return None
            ending = ending[:-1] if jumps else ending
        elif (
            isinstance(inner, ast.While)
            and isinstance(outer, ast.Try)
            and outer.body == [inner]
            and not outer.orelse
        ):
            loop, guard, body = inner, outer, inner.body
            ending = guard.handlers[0].body if guard.handlers else []
        else:
            return None
        is_endless = isinstance(loop.test, ast.Constant) and loop.test.value in (True, 1) and not loop.orelse
        if not is_endless or len(guard.handlers) != 1 or not self._is_end_of_data(guard.handlers[0]):
            return None
        others = (
            o
            for o in self._runs.steps.values()
            if o.run.call is not step.run.call and (o.request.iterators or o.resets)
        )
        if any(_passes_through(other, loop) for other in others) or not self.program.purity.of_expression(
            step.run.feeds_node or ast.Pass()
        ):
            return None
        assert isinstance(outer, ast.stmt)
        return Drain(step, outer, loop, guard, body, ending)

    def _is_end_of_data(self, handler: ast.ExceptHandler) -> bool:
        caught = self.program.trace.values(handler.type) if handler.type else []
        is_read = any(
            isinstance(n, ast.Name) and n.id == handler.name or isinstance(n, ast.Raise)
            for n in ast.walk(handler)
        )
        return (
            bool(caught)
            and not is_read
            and all(isinstance(v, External) and v.name.endswith(".OutOfRangeError") for v in caught)
        )

    def _variables(self, step: RunStep) -> str:
        assert step.function is not None
        frame, read = step.run.step.frame, step.request.supplied[0]
        names = step.function.inputs.get(read, "")
        is_whole = step.is_inline and element_path(self.program.staging, step) is not None
        if (
            names
            and all(is_vacant(self.program, frame, name) for name in names.split(", "))
            and not (is_whole and ", " in names)
        ):
            return names
        return (
            "batch"
            if is_vacant(self.program, frame, "batch")
            and not any(f.name == "batch" for f in self._runs.functions)
            else self.program.names.fresh((frame.node, "element"), "element", step.run.call)
        )


def _is_single_pass(step: RunStep, iterator: Node) -> bool:
    at = step.run.step
    loops = [control for control in at.control if control.repeats and control not in iterator.step.control]
    return len(loops) == 1 and iterator.step.frame is at.frame


def _passes_through(step: RunStep, statement: ast.stmt) -> bool:
    """Whether a run happens under a statement, in it or in something that it calls."""
    callers = [step.run.step, *(frame.caller for frame in step.run.step.frame.callers())]
    return any(caller and contains(statement, caller.statement) for caller in callers)


def _check_cells(steps: list[RunStep]) -> None:
    for step in steps:
        for iterator in step.request.iterators.values():
            if iterator.facts["style"] == "one_shot" and is_in_later_cell(
                step.run.session.step, iterator.step
            ):
                raise Obstacle.ITERATORS.at(
                    step.run.session, "running this cell again would not start its iterator again"
                )
