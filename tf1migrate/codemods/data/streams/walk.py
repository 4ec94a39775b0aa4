"""Follow elements through one function, from their openings to their sinks, and move what lies between."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.data.streams import branches, observing, sharing
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.flows import Flow, Input, Opening, Sink
from tf1migrate.codemods.data.streams.state import WalkState
from tf1migrate.codemods.data.streams.structures import ITERATOR, NEXT, Structure, shared_code
from tf1migrate.codemods.data.streams.variables import falls_through

_MAY_NOT_RUN_ONCE = (
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
    ast.BoolOp,
    ast.IfExp,
)


class Walk(WalkContext):
    def run(self) -> None:
        state = WalkState(self.edits, self.variables)
        state.observe = partial(observing.observe, self) if self.job.may_observe else None
        if given := self.job.given:
            state.flows.append(Flow([given], set(given.names), self.home, is_shared=given.is_shared))
        self.block(self.home.body, state)
        if (kept := self.job.kept) and kept is not given:
            self._keep(kept, self.home.body, state)
        state.check_ended(state.flows)

    def block(self, block: Sequence[ast.stmt], state: WalkState) -> None:
        for statement in block:
            if isinstance(statement, ast.For) and statement in self.job.ignored:
                self.block(statement.body, state)
            elif statement not in self.holders and not self._makes_a_queue_too(statement, state):
                if (state.flows or state.spent or self.job.draws) and not self._goes(statement, state):
                    inside = set(ast.walk(statement))
                    state.take(statement, (), bool(self.job.draws & inside), bool(self.job.stays & inside))
            elif isinstance(statement, ast.With) and self.holders.isdisjoint(statement.items):
                state.check_untouched(statement, statement.items)
                if any(called_word(item.context_expr) == "control_dependencies" for item in statement.items):
                    raise self.edits.blocked(statement, "gives the pipeline control dependencies")
                self.block(statement.body, state)
            elif isinstance(statement, ast.If) and statement.test not in self.holders:
                sharing.share_if_needed_later(self, statement, state)
                branches.branch(self, statement, state, self.block)
            elif isinstance(statement, ast.For | ast.While | ast.Try):
                self._apart(statement, state)
            elif hasattr(statement, "body") or hasattr(statement, "cases"):
                raise self.edits.blocked(statement, "holds a part of the pipeline that cannot be moved")
            else:
                self._simple(statement, state)
        kept = self.job.kept
        if kept and kept is self.job.given and any(self._assigns(statement, kept) for statement in block):
            self._keep(kept, block, state)  # for this call, and for later ones that skip the block
            state.flows = [flow for flow in state.flows if flow.inputs != [kept]]
            state.flows.append(Flow([kept], set(kept.names), self.home, is_shared=kept.is_shared))

    def _makes_a_queue_too(self, statement: ast.stmt, state: WalkState) -> bool:
        """An `if` that works on examples cannot move as a whole if it also picks their queue."""
        if not isinstance(statement, ast.If) or self.job.queues.isdisjoint(ast.walk(statement)):
            return False
        others = [inner for inner in statement.body + statement.orelse if inner not in self.job.ignored]
        return bool(state.holding(self.variables.needed(others)))

    def _assigns(self, statement: ast.stmt, kept: Input) -> bool:
        return not isinstance(statement, ast.If) and kept.names[-1] in self.variables.assigned(statement)

    def _goes(self, statement: ast.stmt, state: WalkState) -> bool:
        """Whether nothing is left of it that could need an example."""
        if isinstance(statement, ast.If) and self.job.ignored.issuperset(statement.body + statement.orelse):
            state.check_untouched(statement, [statement.test])
            return True
        return statement in self.job.ignored

    def _simple(self, statement: ast.stmt, state: WalkState) -> None:
        openings = [o for o in self.job.openings if statement_of(o.expression) is statement]
        sinks = [sink for sink in self.job.sinks if statement_of(sink.node) is statement]
        # A helper that takes one dataset and returns another.
        passing = [sink for sink in sinks if any(sink.node is opening.expression for opening in openings)]
        if passing:
            self._end(statement, passing, state)
            sinks = [sink for sink in sinks if sink not in passing]
        for opening in openings:
            state.check_untouched(statement, [] if passing else [opening.expression])
            if self._is_alternative(opening.expression):
                raise self.edits.blocked(statement, "reads its examples inside a conditional expression")
        if len(openings) == 1 and self._open_whole(openings[0], statement, sinks, state):
            return
        fresh = [self.opener.inside(opening, statement) for opening in openings]
        state.flows += fresh
        if sinks:
            self._end(statement, sinks, state)
        else:
            state.take(statement, fresh)

    def _end(self, statement: ast.stmt, sinks: list[Sink], state: WalkState) -> None:
        are_alternatives = True in [self._is_alternative(sink.node) for sink in sinks]
        carried = {node for sink in sinks for carrier in sink.carriers for node in ast.walk(carrier)}
        state.check_untouched(
            statement, [n for n in ast.walk(statement) if isinstance(n, ast.Name) and n not in carried]
        )
        is_last = observing.observe_if_needed_later(self, statement, sinks, state) and len(sinks) == 1
        side_by_side = [] if are_alternatives else sinks
        goes_on = [] if is_last else sharing.share_if_needed_later(self, statement, state, side_by_side)
        if are_alternatives:
            branches.settle_before(self, statement, sinks, state)
        ended = [flow for sink in sinks if (flow := self._sink(statement, sink, state, are_alternatives))]
        if len(set(ended)) < len(ended) and not are_alternatives and not goes_on:
            raise self.edits.blocked(statement, "batches the same examples twice")
        for flow in dict.fromkeys(ended):
            if flow not in goes_on:
                state.end(flow)
        state.overwrite(
            statement, self.variables.written(statement), self.variables.assigned(statement), state.flows
        )

    def _open_whole(self, opening: Opening, statement: ast.stmt, sinks: list[Sink], state: WalkState) -> bool:
        """For `names = opening` and `return opening`."""
        is_returned = [(sink.node, sink.carriers) for sink in sinks] == [(statement, [opening.expression])]
        if is_returned and opening.structure is not Structure.RECORD and sinks[0].packs == opening.is_packed:
            sinks[0].finish(opening.dataset, str)
            return True
        flow = None if sinks else self.opener.in_place(opening, statement)
        if flow:
            state.overwrite(statement, flow.held, flow.held, state.flows)
            state.flows.append(flow)
        return flow is not None

    def _sink(self, statement: ast.stmt, sink: Sink, state: WalkState, is_alternative: bool) -> Flow | None:
        needed = self.variables.reads(*sink.carriers)
        state.check_unspent(statement, needed)
        carried = {node for carrier in sink.carriers for node in ast.walk(carrier)}
        touched = state.holding(needed, [flow for flow in state.flows if flow.start in carried])
        if not touched:
            if not sink.without_flow:
                raise self.edits.blocked(
                    sink.node, "takes tensors that cannot be followed back to their source"
                )
            sink.finish(sink.without_flow(), partial(self.opener.new_variable, statement))
            return None
        flow = state.join(touched)
        if is_alternative and not flow.is_settled:
            raise self.edits.blocked(statement, "reads its examples inside a conditional expression")
        define = partial(self.edits.put_before, statement, above_comments=True)
        chain = self.mapper.mapped(
            flow, sink.element(), sink.carriers, statement, define, sink.parallel_calls
        )
        sink.finish(chain, cache(self.opener.namer(flow, statement)))
        return flow

    def _apart(self, statement: ast.For | ast.While | ast.Try, state: WalkState) -> None:
        """A loop or a `try` may hold whole pipelines, and batches of examples that they share."""
        if isinstance(statement, ast.For) and (sink := sharing.hoisted_sink(self, statement, state)):
            if flow := self._sink(statement, sink, state, is_alternative=False):
                state.end(flow)
            state.overwrite(statement, self.variables.written(statement), set(), state.flows)
            return
        outer = sharing.share_with_loop(self, statement, state) if isinstance(statement, ast.For) else []
        if not outer:
            state.check_untouched(statement, [statement])
        if (getattr(statement, "iter", None) or getattr(statement, "test", None)) in self.holders:
            raise self.edits.blocked(statement, "loops over a part of the pipeline")
        handlers = (handler.body for handler in getattr(statement, "handlers", ()))
        for block in (statement.body, statement.orelse, *handlers, getattr(statement, "finalbody", [])):
            inner = replace(state, flows=[flow.copy() for flow in outer], spent=set(state.spent))
            if statement in self.job.relays and block is statement.body:
                inner.flows.append(self.opener.at_each_pass(statement))
            self.block(block, inner)
            inner.check_ended(inner.flows)
            state.spent |= inner.spent - {name for flow in outer for name in flow.held}
        state.overwrite(statement, self.variables.written(statement), set(), state.flows)

    def _keep(self, kept: Input, block: Sequence[ast.stmt], state: WalkState) -> None:
        last, flows = block[-1], state.holding(set(kept.names))
        if not flows or not falls_through(block):
            raise self.edits.blocked(self.home, "keeps its examples in a way that cannot be followed")
        flow = state.join(flows)
        lines = [branches.settled(self, flow, kept.names, last, state, kept.dataset)]
        window = "" if self.job.kept_is_read else self.job.kept_window
        lines += [f"{kept.dataset} = {shared_code(kept.dataset + window + ITERATOR)}"] * kept.is_shared
        lines += [f"{', '.join(kept.names)} = {kept.dataset}{NEXT}"] * self.job.kept_is_read
        self.edits.put_after(last, "\n".join(lines))
        state.flows.remove(flow)

    def _is_alternative(self, place: ast.AST) -> bool:
        """Whether it is an arm of `x if test else y`. In any other expression it may not run just once."""
        outer = ancestors(place) if not isinstance(place, ast.stmt) else ()
        found = [
            node for node in outer if isinstance(node, _MAY_NOT_RUN_ONCE) and node not in self.job.ignored
        ]
        if not all(isinstance(node, ast.IfExp) for node in found):
            raise self.edits.blocked(place, "builds a part of the pipeline inside a larger expression")
        return bool(found)
