"""Follow elements through one function, from their openings to their sinks, and move what lies between."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.streams.draft import Draft
from tf1migrate.codemods.streams.flows import Chain, Flow, Input, Opening, Sink
from tf1migrate.codemods.streams.forms import NEXT, Element, Form, is_member
from tf1migrate.codemods.streams.mapping import Mapper
from tf1migrate.codemods.streams.survey import Survey
from tf1migrate.codemods.streams.variables import Variables, falls_through, following, path_of, shared

_INNER_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LEAVING = (
    ast.Return,
    ast.Yield,
    ast.YieldFrom,
    ast.Await,
    ast.Break,
    ast.Continue,
    ast.Global,
    ast.Nonlocal,
)


@dataclass
class Job:
    """What is to happen in one function, or in a module's own code."""

    openings: list[Opening] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    given: Input | None = None  # a dataset that it has from the start
    kept: Input | None = None  # one that it leaves in an attribute
    kept_is_read: bool = False  # the attributes that held the element are still needed
    draws: set[ast.AST] = field(default_factory=set)  # statements that make random numbers for each element
    ignored: set[ast.AST] = field(default_factory=set)  # statements and comprehensions that are going away


@dataclass
class _State:
    flows: list[Flow] = field(default_factory=list)
    spent: set[str] = field(default_factory=set)  # variables that have moved into a map function

    def copy(self) -> _State:
        return _State([flow.copy() for flow in self.flows], set(self.spent))


class Walk:
    def __init__(self, survey: Survey, draft: Draft, home: ast.FunctionDef | ast.Module, job: Job) -> None:
        self.survey = survey
        self.draft = draft
        self.home = home
        self.job = job
        self.variables = Variables(draft.module, home)
        self.mapper = Mapper(survey, draft, self.variables)
        self.unbatched: list[ast.stmt] = []  # branches that take single elements from an iterator
        self._holders = {above for node in self._places() for above in (node, *ancestors(node))}
        self._spare_name: str | None = None

    def run(self) -> None:
        state = _State()
        if given := self.job.given:
            state.flows.append(Flow([given], {name.lstrip("*") for name in given.parameters}, self.home))
        self._block(self.home.body, state)
        if kept := self.job.kept:
            self._keep(kept, state)
        self._check_ended(state.flows)

    def _places(self) -> list[ast.AST]:
        return [
            *(opening.expression for opening in self.job.openings),
            *(sink.node for sink in self.job.sinks),
        ]

    def _block(self, block: Sequence[ast.stmt], state: _State) -> None:
        for statement in block:
            if statement not in self._holders:
                self._ordinary(statement, state)
            elif isinstance(statement, ast.With) and not self._holders.intersection(statement.items):
                self._check_untouched(statement, statement.items, state)
                if any("control_dep" in self.draft.module.source(i.context_expr) for i in statement.items):
                    raise self.draft.blocked(statement, "gives the pipeline control dependencies")
                self._block(statement.body, state)
            elif isinstance(statement, ast.If) and statement.test not in self._holders:
                self._branch(statement, state)
            elif isinstance(statement, ast.For | ast.While | ast.Try):
                self._apart(statement, state)
            elif hasattr(statement, "body") or hasattr(statement, "cases"):
                raise self.draft.blocked(statement, "holds a part of the pipeline that cannot be moved")
            else:
                self._simple(statement, state)

    def _ordinary(self, statement: ast.stmt, state: _State, flows: Iterable[Flow] = ()) -> None:
        if not (state.flows or state.spent or self.job.draws) or statement in self.job.ignored:
            return
        needed, written = (
            self.variables.needed([statement], surely := set()),
            self.variables.written(statement),
        )
        self._check_unspent(statement, needed, state)
        touched = [flow for flow in state.flows if flow in flows or shared(flow.held, needed)]
        if not touched and not self.job.draws.isdisjoint(ast.walk(statement)):
            state.flows += (touched := [Flow([], set(), statement)])
        if touched:
            self._check_movable(statement)
            flow = self._joined(touched, state)
            flow.pending.append(statement)
            flow.held |= written
        self._overwrite(statement, written, surely, state, touched[0] if touched else None)

    def _overwrite(
        self, statement: ast.stmt, written: set[str], surely: set[str], state: _State, own: Flow | None
    ) -> None:
        """A flow's statements will run after this one, so it must not change what they read."""
        state.spent -= surely
        for flow in state.flows:
            if flow is not own:
                if clash := shared(written, flow.held) | shared(written, self.variables.reads(*flow.pending)):
                    given = {name.lstrip("*") for one in flow.inputs for name in one.parameters}
                    outside = self.variables.needed(flow.pending, given)
                    if (
                        not clash <= surely & flow.held
                        or shared(clash, outside)
                        or self._is_wanted(clash, statement)
                    ):
                        raise self.draft.blocked(
                            statement, f"changes `{min(clash)}`, which the pipeline uses"
                        )
                    flow.held -= clash

    def _is_wanted(self, names: set[str], statement: ast.stmt) -> bool:
        """Whether code that stays where it is gives these a value, which code that moves may read."""
        return statement not in self._holders and bool(
            shared(names, self.variables.needed(following(statement)))
        )

    def _simple(self, statement: ast.stmt, state: _State) -> None:
        openings = [o for o in self.job.openings if statement_of(o.expression) is statement]
        sinks = [sink for sink in self.job.sinks if statement_of(sink.node) is statement]
        for place in (*(o.expression for o in openings), *(sink.node for sink in sinks)):
            self._check_unconditional(place, sinks)
        fresh = []
        for opening in openings:
            self._check_untouched(statement, [opening.expression], state)
            if not sinks and len(openings) == 1 and self._open_in_place(opening, statement, state):
                return
            if [sink.carriers for sink in sinks] == [
                [opening.expression]
            ] and opening.form is not Form.RECORD:
                if isinstance(statement, ast.Return) and sinks[0].node is statement:
                    sinks[0].finish(Chain(opening.dataset(), str))
                    return
            fresh.append(self._open_inside(opening, statement))
        state.flows += fresh
        if not sinks:
            self._ordinary(statement, state, fresh)
            return
        inner = {node for sink in sinks for carrier in sink.carriers for node in ast.walk(carrier)}
        inner.update(opening.expression for opening in openings)
        rest = [n for n in ast.walk(statement) if isinstance(n, ast.Name) and n not in inner]
        self._check_untouched(statement, rest, state)
        self._sink(statement, sinks, fresh, state)
        written = self.variables.written(statement)
        self._overwrite(statement, written, self.variables.assigned(statement), state, None)

    def _open_in_place(self, opening: Opening, statement: ast.stmt, state: _State) -> bool:
        """`a, b = opening` becomes `dataset = ...`, and `a, b` the parameters of the map function."""
        if not isinstance(statement, ast.Assign) or statement.value is not opening.expression:
            return False
        target = opening.target or statement.targets[0]
        names = [getattr(item, "id", "") for item in getattr(target, "elts", [target])]
        is_unpacked = not isinstance(target, ast.Name)
        if len(statement.targets) > 1 or not all(names) or len(set(names)) < len(names):
            return False
        if is_unpacked and opening.form is Form.SINGLE or not is_unpacked and self._needs_list(opening):
            return False
        if opening.form is Form.UNSURE and not is_unpacked and self._is_mapped(names[0], statement):
            raise self.draft.blocked(statement, "takes elements whose structure is not known")
        variable, is_own = self._dataset_variable(opening, statement, names[0])
        if variable == (code := opening.dataset()):
            self.draft.drop(statement)
        else:
            self.draft.replace(statement, f"{variable} = {code}")
        parameters = (f"*{names[0]}",) if opening.form.is_spread and not is_unpacked else tuple(names)
        given = Input(variable, parameters, is_unpacked or opening.form.is_spread, is_own)
        self._overwrite(statement, set(names), set(names), state, None)
        state.flows.append(Flow([given], set(names), statement, opening.noun))
        return True

    def _open_inside(self, opening: Opening, statement: ast.stmt) -> Flow:
        """The dataset is made before the statement, which gets a parameter in the opening's place."""
        if opening.form is Form.UNSURE:
            raise self.draft.blocked(statement, "takes elements whose structure is not known")
        variable, is_own = self._dataset_variable(opening, statement, opening.noun)
        if variable != (code := opening.dataset()):
            self.draft.put_before(statement, f"{variable} = {code}", above_comments=True)
        name = self.draft.new_name(statement, opening.noun)
        self.draft.replace(opening.expression, f"list({name})" if self._needs_list(opening) else name)
        if opening.target and isinstance(statement, ast.Assign):
            self.draft.replace(statement.targets[0], self.draft.code(opening.target))
        is_spread = opening.form.is_spread
        return Flow(
            [Input(variable, ("*" * is_spread + name,), is_spread, is_own)], set(), statement, opening.noun
        )

    def _dataset_variable(self, opening: Opening, statement: ast.stmt, hint: str) -> tuple[str, bool]:
        if opening.variable:
            return opening.variable, True
        code = opening.dataset()
        if code.isidentifier() and code not in self.variables.written(statement, *following(statement)):
            return code, False
        return self._new_variable(statement, hint), True

    def _new_variable(self, statement: ast.stmt, hint: str = "input") -> str:
        name, self._spare_name = self._spare_name, None
        return name or self.draft.new_name(statement, "dataset", f"{hint.strip('_') or 'input'}_dataset")

    def _needs_list(self, opening: Opening) -> bool:
        return opening.form is Form.LIST and opening.stays_a_list

    def _is_mapped(self, name: str, statement: ast.stmt) -> bool:
        uses = (use for use in self.variables.uses(name) if use.lineno > statement.lineno)
        return not all(isinstance(parent(use), ast.Return) for use in uses)

    def _sink(self, statement: ast.stmt, sinks: list[Sink], fresh: list[Flow], state: _State) -> None:
        ended = []
        for sink in sinks:
            needed = self.variables.reads(*sink.carriers)
            self._check_unspent(statement, needed, state)
            inside = {node for carrier in sink.carriers for node in ast.walk(carrier)}
            own = fresh if any(opening.expression in inside for opening in self.job.openings) else []
            touched = [flow for flow in state.flows if flow in own or shared(flow.held, needed)]
            if not touched and sink.without_flow:
                sink.finish(Chain(sink.without_flow(), partial(self._new_variable, statement)))
                continue
            if not touched:
                raise self.draft.blocked(
                    sink.node, "takes tensors that cannot be followed back to their source"
                )
            flow = self._joined(touched, state)
            if len(sinks) > 1:
                self._check_alternatives(sink, flow in ended)
                self._settle(flow, self._live(flow, [statement]), statement, state)
            define = partial(self.draft.put_before, statement, above_comments=True)
            code = self.mapper.mapped(
                flow, sink.element(), sink.carriers, statement, define, sink.parallel_calls
            )
            variable = (
                partial(self._new_variable, statement) if len(sinks) > 1 else self._namer(flow, statement)
            )
            sink.finish(Chain(code, cache(variable)))
            ended.append(flow)
        for flow in dict.fromkeys(ended):
            state.flows.remove(flow)
            state.spent |= flow.held

    def _namer(self, flow: Flow, statement: ast.stmt) -> partial[str]:
        own = [given.dataset for given in flow.inputs if given.is_own]
        return partial(str, own[0]) if own else partial(self._new_variable, statement)

    def _branch(self, statement: ast.If, state: _State) -> None:
        self._check_untouched(statement, [statement.test], state)
        rest = following(statement)
        inside = self.variables.needed([statement])
        for flow in [flow for flow in state.flows if shared(flow.held, inside)]:
            self._settle(flow, self._live(flow, [statement, *rest]), statement, state)
        ends, spare = [], None
        for arm in (statement.body, statement.orelse):
            self._spare_name, end = spare or self._spare_name, state.copy()
            if self._holders.isdisjoint(arm):
                self._take_singly(statement, arm, end)
            self._block(arm, end)
            if not falls_through(arm):
                self._check_ended(flow for flow in end.flows if flow.start in ast.walk(statement))
                continue
            for flow in end.flows if arm else ():
                if flow.start in ast.walk(statement) or set(flow.pending) & set(ast.walk(statement)):
                    spare = self._settle_after(flow, self._live(flow, rest), arm[-1], end)
            ends.append(end)
        self._spare_name = None
        self._merge(statement, ends, state)

    def _take_singly(self, statement: ast.If, arm: list[ast.stmt], state: _State) -> None:
        """A branch that uses the elements without batching them takes them from an iterator."""
        other = statement.orelse if arm is statement.body else statement.body
        rest = following(statement) if falls_through(arm) else []
        sinks = [sink for sink in self.job.sinks if statement in ancestors(sink.node)]
        if not sinks or not falls_through(other) and any(s in self._holders for s in rest):
            return
        for flow in [flow for flow in state.flows if shared(flow.held, self.variables.needed([*arm, *rest]))]:
            if (
                flow.pending
                or not all(sink.allows_single for sink in sinks)
                or any(s in self._holders for s in rest)
            ):
                raise self.draft.blocked(statement, "ends the pipeline in one branch, and goes on in another")
            [given] = flow.inputs
            code = f"{', '.join(given.parameters).lstrip('*')} = {given.dataset}{NEXT}"
            self._start_arm(statement, arm, code, shared(flow.held, self.variables.needed(rest)))
            self.unbatched += [*arm, *rest]
            state.flows.remove(flow)

    def _start_arm(self, statement: ast.If, arm: list[ast.stmt], code: str, needed_later: set[str]) -> None:
        module = self.draft.module
        if arm and isinstance(arm[0], ast.If) and module.source(arm[0]).startswith("elif"):
            for inner in (arm[0].body, arm[0].orelse):
                self._start_arm(arm[0], inner, code, needed_later)
        elif arm:
            self.draft.put_before(arm[0], code, above_comments=True)
        elif needed_later:
            self.draft.put_after(statement, f"else:\n{module.indent_unit}{code}")

    def _merge(self, statement: ast.If, ends: list[_State], state: _State) -> None:
        """A flow goes on only if every branch leaves it alike."""
        state.flows, state.spent = [], {name for end in ends for name in end.spent}
        for flow in (flow for end in ends for flow in end.flows):
            twins = [
                f for end in ends for f in end.flows if (f.inputs, f.pending) == (flow.inputs, flow.pending)
            ]
            if len(twins) == len(ends):
                flow.has_ended |= any(sink for sink in self.job.sinks if statement in ancestors(sink.node))
                state.flows += [flow] if flow is twins[0] else []
            elif flow.pending or flow.start in ast.walk(statement):
                raise self.draft.blocked(statement, "leaves different examples in its branches")
            else:
                state.spent |= flow.held

    def _apart(self, statement: ast.For | ast.While | ast.Try, state: _State) -> None:
        """A loop or a `try` may hold whole pipelines, but no part of one."""
        self._check_untouched(statement, [statement], state)
        header = getattr(statement, "iter", None) or getattr(statement, "test", None)
        if header in self._holders:
            raise self.draft.blocked(statement, "loops over a part of the pipeline")
        handlers = (handler.body for handler in getattr(statement, "handlers", ()))
        for block in (statement.body, statement.orelse, *handlers, getattr(statement, "finalbody", [])):
            inner = _State(spent=set(state.spent))
            self._block(block, inner)
            self._check_ended(inner.flows)
            state.spent |= inner.spent

    def _live(self, flow: Flow, rest: list[ast.stmt]) -> list[str]:
        live = shared(flow.held, self.variables.needed(rest))
        live |= shared(flow.held, self.job.kept.parameters if self.job.kept else ())
        given = [name.lstrip("*") for one in flow.inputs for name in one.parameters]
        if len(flow.inputs) == 1 and not flow.pending:
            return given
        stores = (path_of(node) for statement in flow.pending for node in ast.walk(statement))
        uses = (path_of(node) for statement in rest for node in ast.walk(statement))
        return [name for name in dict.fromkeys([*uses, *stores, *given]) if name in live]

    def _settle(self, flow: Flow, names: list[str], at: ast.stmt, state: _State) -> None:
        """Bring a flow up to date before a statement: its dataset then holds just these variables."""
        if flow.pending or len(flow.inputs) != 1:
            define = partial(self.draft.put_before, at, above_comments=True)
            define(self._settled(flow, names, at, state, define))

    def _settle_after(self, flow: Flow, names: list[str], at: ast.stmt, state: _State) -> str:
        if flow.pending or len(flow.inputs) != 1:
            lines: list[str] = []
            lines.append(self._settled(flow, names, at, state, lines.append))
            self.draft.put_after(at, "\n".join(lines))
        return flow.inputs[0].dataset

    def _settled(
        self,
        flow: Flow,
        names: list[str],
        at: ast.stmt,
        state: _State,
        define: Callable[[str], None],
        variable: str = "",
    ) -> str:
        defined = {name.lstrip("*") for one in flow.inputs for name in one.parameters}
        self.variables.needed(flow.pending, defined)
        for name in names:
            uses = [node for s in (at, *following(at)) for node in ast.walk(s) if path_of(node) == name]
            if name not in defined or not all(
                is_member(v) for use in uses[:1] for v in self.survey.values(use)
            ):
                raise self.draft.blocked(at, f"needs `{name}`, which a dataset cannot hold in every case")
        if not names:
            raise self.draft.blocked(flow.start, "takes examples that never reach a batch")
        code = self.mapper.mapped(flow, Element.of(names), [], at, define)
        variable = variable or self._namer(flow, at)()
        state.spent |= flow.held - set(names)
        flow.inputs, flow.pending = [Input(variable, tuple(names), len(names) > 1)], []
        flow.held, flow.noun = set(names), "example"
        return f"{variable} = {code}"

    def _keep(self, kept: Input, state: _State) -> None:
        last, names = self.home.body[-1], list(kept.parameters)
        flows = [flow for flow in state.flows if shared(flow.held, names)]
        if not flows or not falls_through(self.home.body):
            raise self.draft.blocked(self.home, "keeps its examples in a way that cannot be followed")
        flow = self._joined(flows, state)
        lines: list[str] = []
        lines.append(self._settled(flow, names, last, state, lines.append, kept.dataset))
        lines += [f"{', '.join(names)} = {kept.dataset}{NEXT}"] if self.job.kept_is_read else []
        self.draft.put_after(last, "\n".join(lines))
        state.flows.remove(flow)

    def _joined(self, flows: list[Flow], state: _State) -> Flow:
        first = flows[0]
        for other in flows[1:]:
            if not first.inputs:
                first.noun = other.noun
            first.inputs += other.inputs
            first.held |= other.held
            first.pending = sorted([*first.pending, *other.pending], key=lambda statement: statement.lineno)
            state.flows.remove(other)
        return first

    def _check_ended(self, flows: Iterable[Flow]) -> None:
        for flow in flows:
            if flow.pending or not flow.has_ended:
                raise self.draft.blocked(flow.start, "takes examples that cannot be followed to their batch")

    def _check_untouched(self, statement: ast.stmt, parts: Sequence[ast.AST], state: _State) -> None:
        needed = self.variables.needed([statement]) & self.variables.reads(*parts)
        self._check_unspent(statement, needed, state)
        for flow in state.flows:
            if names := shared(flow.held, needed):
                raise self.draft.blocked(
                    statement, f"needs `{min(names)}`, a single example, outside the dataset"
                )

    def _check_unspent(self, statement: ast.stmt, needed: set[str], state: _State) -> None:
        if names := shared(state.spent, needed):
            raise self.draft.blocked(statement, f"uses `{min(names)}`, a single example, beside its batch")

    def _check_movable(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            if isinstance(node, _LEAVING):
                holders = (
                    (ast.For, ast.While) if isinstance(node, ast.Break | ast.Continue) else ast.FunctionDef
                )
                holder = next((above for above in ancestors(node) if isinstance(above, holders)), None)
                if holder not in ast.walk(statement):
                    raise self.draft.blocked(node, "leaves with a single example that is also batched")

    def _check_unconditional(self, place: ast.AST, sinks: list[Sink]) -> None:
        is_sink = any(place is sink.node for sink in sinks)
        for above in ancestors(place):
            if isinstance(above, ast.stmt):
                break
            if above in self.job.ignored:
                continue
            if (
                isinstance(above, (*_INNER_SCOPES, ast.BoolOp))
                or isinstance(above, ast.IfExp)
                and not is_sink
            ):
                raise self.draft.blocked(place, "builds a part of the pipeline inside a larger expression")

    def _check_alternatives(self, sink: Sink, is_again: bool) -> None:
        if is_again and not isinstance(parent(sink.node), ast.IfExp):
            raise self.draft.blocked(sink.node, "batches the same examples a second time")
