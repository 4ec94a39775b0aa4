"""The flows that are open at one point of a function, and what a statement there may do with them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.data.streams.flows import Flow
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.variables import SELF, Variables, following, shared
from tf1migrate.source.syntax import start_of

_LOOP_JUMPS = (ast.Break, ast.Continue)
_LEAVING = (*_LOOP_JUMPS, ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.Global, ast.Nonlocal)


@dataclass
class WalkState:
    edits: ModuleEdits
    variables: Variables
    flows: list[Flow] = field(default_factory=list)
    spent: set[str] = field(default_factory=set)  # variables that have moved into a map function
    observe: Callable[[Flow, ast.stmt, WalkState], None] | None = None  # sets a flow's variables outside

    def copy(self) -> WalkState:
        return replace(self, flows=[flow.copy() for flow in self.flows], spent=set(self.spent))

    def holding(self, paths: set[str], also: Sequence[Flow] = ()) -> list[Flow]:
        return [flow for flow in self.flows if flow in also or shared(flow.held, paths)]

    def join(self, flows: list[Flow]) -> Flow:
        """Flows that meet go on in step, as the queues that one thread read did."""
        first = flows[0]
        if sum(bool(flow.inputs) for flow in flows) > 1 and any(flow.is_shared for flow in flows):
            raise self.edits.blocked(
                first.start, "joins examples that other batches also take to further ones"
            )
        for other in flows[1:]:
            first.noun = first.noun if first.inputs else other.noun
            first.inputs += other.inputs
            first.held |= other.held
            first.pending = sorted([*first.pending, *other.pending], key=start_of)
            first.observed = first.observed or other.observed
            self.flows.remove(other)
        return first

    def take(
        self, statement: ast.stmt, also: Sequence[Flow] = (), draws: bool = False, stays: bool = False
    ) -> None:
        """Let a statement wait for a map function if it works on an element; else it stays where it is."""
        surely: set[str] = set()
        needed, written = self.variables.needed([statement], surely), self.variables.written(statement)
        self.check_unspent(statement, needed)
        touched = self.holding(needed, also)
        if draws and not touched:
            self.flows += (touched := [Flow([], set(), statement)])
        jump = _jump_out_of(statement) if touched else None
        if touched and (jump or stays) and self.observe and not (also or draws):
            self.check_untouched(statement, [statement])
            touched = []
        if touched:
            if jump:
                raise self.edits.blocked(jump, "jumps out of the code that prepares an example")
            flow = self.join(touched)
            flow.pending.append(statement)
            flow.held |= written
        others = [flow for flow in self.flows if flow not in touched]
        for flow in () if touched else others:
            # A later statement of the flow would find the map function's own variable instead.
            if names := shared(shared(written, flow.held), self.variables.needed(following(statement))):
                raise self.edits.blocked(statement, f"changes `{min(names)}`, which the pipeline uses")
        self.overwrite(statement, written, surely, others)

    def overwrite(self, statement: ast.stmt, written: set[str], surely: set[str], flows: list[Flow]) -> None:
        """The waiting statements will run after this one, so it must not change what they read."""
        self.spent -= surely
        for flow in flows:
            outside = self.variables.needed(flow.pending, set(flow.given))
            if names := shared(written, outside) | (shared(written, flow.held) - surely):
                raise self.edits.blocked(statement, f"changes `{min(names)}`, which the pipeline uses")
            flow.held -= surely

    def end(self, flow: Flow) -> None:
        self.flows.remove(flow)
        self.spent |= flow.held
        if flow.observed == flow.inputs and not flow.pending:
            self.spent -= set(flow.given)

    def check_ended(self, flows: Iterable[Flow]) -> None:
        for flow in flows:
            if flow.pending or not flow.has_ended:
                raise self.edits.blocked(flow.start, "takes examples that cannot be followed to their batch")

    def check_untouched(self, statement: ast.stmt, parts: Sequence[ast.AST]) -> None:
        """These parts of a statement stay outside the dataset."""
        needed = self.variables.needed([statement]) & self.variables.reads(*parts)
        self.check_unspent(statement, needed)
        for flow in self.holding(needed):
            if not self.observe:
                name = min(shared(flow.held, needed))
                raise self.edits.blocked(statement, f"needs `{name}`, a single example, outside the dataset")
            self.observe(flow, statement, self)

    def check_unspent(self, statement: ast.stmt, needed: set[str]) -> None:
        if names := shared(self.spent, needed - SELF):
            raise self.edits.blocked(statement, f"uses `{min(names)}`, a single example, beside its batch")


def _jump_out_of(statement: ast.stmt) -> ast.AST | None:
    for node in (node for node in ast.walk(statement) if isinstance(node, _LEAVING)):
        holders = (ast.For, ast.While) if isinstance(node, _LOOP_JUMPS) else ast.FunctionDef
        holder = next((above for above in ancestors(node) if isinstance(above, holders)), None)
        if holder is None or holder not in ast.walk(statement):
            return node
    return None
