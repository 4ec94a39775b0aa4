"""Worker processes, each with a copy of the project's text and the trees of its own share of the files."""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.engine import wire

Unit = tuple[Path, tuple[Any, ...]]

# Run with -I, so that the current folder, which holds the user's code, is never on the path.
_START = "import sys; sys.path[:] = sys.argv[1:]; from tf1migrate.engine.worker import serve; serve()"


class WorkerDied(Exception):
    pass


class Crew:
    """All that workers must know goes into a log, so a new process can take the place of a dead one."""

    def __init__(self, project: Project, size: int) -> None:
        self.project = project
        self.workers = [_Worker() for _ in range(size)]
        self.log: list[bytes] = []
        self.told: dict[bool, int] = {}
        self.fatal: set[Path] = set()
        self.owner: dict[Path, int] = {}
        loads = [0] * size
        for module in sorted(project.modules.values(), key=_weight, reverse=True):
            self.owner[module.path] = least = loads.index(min(loads))
            loads[least] += _weight(module)
        wire.PATHS.update((str(path), path) for path in project.modules)
        texts = {path: module.text for path, module in project.modules.items()}
        self.tell("start", project.root, texts, project.writable, project.side_files)
        project.runner = self.run

    def tell(self, what: str, *args: Any) -> None:
        """Have every worker call this method of its `Replica`, before its next piece of work."""
        self.log.append(wire.dumps((what, args)))

    def advance(self, project: Project, changed: Mapping[Path, str]) -> None:
        self._share_summaries()
        self.tell("advance", changed, project.side_files)
        self.project, project.runner = project, self.run
        self.told[False] = len(project.summaries)  # those that last, which the workers keep too

    def take_as_original(self) -> None:
        self._share_summaries()
        self.tell("take_as_original")
        self.told[True] = len(self.project.summaries)

    def run(
        self, project: Project, work: Callable[..., Any], units: Sequence[tuple[Module, tuple[Any, ...]]]
    ) -> list[Any]:
        if project is not self.project and project is not self.project.original:
            return [work(project, module, *args) for module, args in units]
        self._share_summaries()
        results: dict[int, Any] = {}
        shares: list[list[int]] = [[] for _ in self.workers]
        for index, (module, _) in enumerate(units):
            if module.path not in self.fatal:
                shares[self.owner[module.path]].append(index)

        def send(worker: _Worker, share: list[int]) -> None:
            some = [(units[index][0].path, units[index][1]) for index in share]
            worker.send(self.log, wire.dumps(("work", (project is project.original, work, some))))

        busy = [(worker, share) for worker, share in zip(self.workers, shares, strict=True) if share]
        for worker, share in busy:
            send(worker, share)
        for worker, share in busy:
            if (reply := worker.receive()) is not None:
                results.update(zip(share, reply, strict=True))
                continue
            for index in share:  # one by one, to find out whether a file is to blame
                module, args = units[index]
                if not worker.can_start:
                    results[index] = work(project, module, *args)
                    continue
                send(worker, [index])
                if (reply := worker.receive()) is None:
                    self.fatal.add(module.path)
                else:
                    results[index] = reply[0]
        died = WorkerDied("the process that worked on this file ended")
        return [results.get(index, died) for index in range(len(units))]

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()
        wire.PATHS.clear()

    def _share_summaries(self) -> None:
        for project in (self.project.original, self.project):
            is_original = project is project.original
            if fresh := list(project.summaries.items())[self.told.get(is_original, 0) :]:
                self.tell("learn", is_original, fresh)
                self.told[is_original] = len(project.summaries)


class _Worker:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.can_start = True
        self._start()

    def _start(self) -> None:
        self.heard = 0
        self.has_greeted = False
        with suppress(OSError):
            command = [sys.executable, "-I", "-c", _START, *_search_path()]
            # In its own session, so that Ctrl-C reaches only the parent, which then ends it.
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )

    def send(self, log: list[bytes], request: bytes) -> None:
        if self.process is None and self.can_start:
            self._start()
        if self.process and self.process.stdin:
            with suppress(OSError):  # `receive` finds out
                self.process.stdin.writelines([*log[self.heard :], request])
                self.process.stdin.flush()
            self.heard = len(log)

    def receive(self) -> list[Any] | None:
        """The results of the last request, or None if the process has ended."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            if self.process and self.process.stdout:
                self.has_greeted = self.has_greeted or pickle.load(self.process.stdout)
                reply: list[Any] | Exception = pickle.load(self.process.stdout)
                if isinstance(reply, Exception):
                    raise reply
                return reply
        self.can_start = self.has_greeted
        self.stop()
        return None

    def stop(self) -> None:
        if self.process:
            with suppress(OSError), self.process:
                self.process.kill()
            self.process = None


def _search_path() -> list[str]:
    """Where this package was found, and the rest of the path less the current folder."""
    home = str(Path(__file__).parents[2])
    others = [entry for entry in sys.path if Path(entry).absolute() != Path.cwd()]
    return others if home in others else [home, *others]


def _weight(module: Module) -> int:
    return len(module.text) * (4 if "tensorflow" in module.text else 1)
