"""The stages, in order. Each reads the text that the one before it left."""

from __future__ import annotations

from tf1migrate.codemods.notebook_magics import notebook_magics
from tf1migrate.engine.workspace import Stage

# repairs, queues to datasets, graph lift, calls, mode switches, imports
STAGES: list[Stage] = [
    notebook_magics,
]
