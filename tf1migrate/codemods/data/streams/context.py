"""The state of a walk through one function."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.data.streams.flows import ScopeWork
from tf1migrate.codemods.data.streams.mapping import Mapper
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.openings import Opener
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables


class WalkContext:
    """What the parts of a walk through one function have in common."""

    def __init__(
        self, traces: Traces, edits: ModuleEdits, home: ast.FunctionDef | ast.Module, job: ScopeWork
    ) -> None:
        self.traces = traces
        self.edits = edits
        self.home = home
        self.job = job
        self.variables = Variables(edits.module, home)
        self.mapper = Mapper(traces, edits, self.variables, job.parallel_calls)
        self.opener = Opener(edits, self.variables)
        self.unbatched: list[ast.stmt] = []  # that take single elements from an iterator
        self.observed: set[str] = set()  # the variables of flows that are also set outside the dataset
        self.places = [*(opening.expression for opening in job.openings), *(sink.node for sink in job.sinks)]
        self.places += job.relays
        self.holders = {above for node in self.places for above in (node, *ancestors(node))}
