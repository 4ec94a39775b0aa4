"""The process at the other end of a `Crew`."""

from __future__ import annotations

import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tf1migrate.analysis.memory import sweep
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.engine import wire
from tf1migrate.engine.versions import advanced, forget_facts, roomy, set_parses


class Replica:
    def start(
        self, root: Path, texts: Mapping[Path, str], writable: frozenset[Path], side_files: dict[Path, str]
    ) -> None:
        self.project = Project(root, [Module(path, text) for path, text in texts.items()], writable)
        self.project.side_files = side_files

    def set_parses(self, verdicts: Mapping[Path, bool]) -> None:
        set_parses(self.project, verdicts)

    def forget_facts(self) -> None:
        forget_facts(self.project)

    def sweep(self) -> None:
        sweep()

    def advance(self, changed: Mapping[Path, str], side_files: dict[Path, str]) -> None:
        self.project = advanced(self.project, changed, side_files)

    def take_as_original(self) -> None:
        self.project.original = self.project

    def learn(self, of_original: bool, summaries: Iterable[tuple[Any, Any]]) -> None:
        (self.project.original if of_original else self.project).summaries.update(summaries)

    def work(
        self, on_original: bool, work: Callable[..., Any], units: Iterable[tuple[Path, tuple[Any, ...]]]
    ) -> list[Any] | Exception:
        project = self.project.original if on_original else self.project
        try:
            return [work(project, project.modules[path], *args) for path, args in units]
        except Exception:
            return RuntimeError(f"in a worker:\n{traceback.format_exc()}")


def serve() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    replica = Replica()
    with roomy(), suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the parent has gone
        reply: object = True  # a greeting
        while True:
            if reply is not None:
                replies.write(wire.dumps(reply))
                replies.flush()
            what, args = pickle.load(requests)
            reply = getattr(replica, what)(*args)
    os._exit(0)
