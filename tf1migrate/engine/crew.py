"""Fork processes that run one function, each on its share of the files, and pass their messages on."""

from __future__ import annotations

import io
import mmap
import os
import pickle
import signal
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from operator import add, mul, truediv
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.share import Share

T = TypeVar("T")

Weight = tuple[int, ...]  # a measure for each kind of work

_STEP, _DONE, _FAILED = "<step>", "<done>", "<failed>"


class CrewFailed(Exception):
    """The work has to start again. `path` is the file that a process had in hand when it died."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason)
        self.path = path


class Crew:
    def __init__(self, weights: Mapping[Path, Weight], size: int) -> None:
        self.size = size
        self.paths = list(weights)
        self.numbers = {path: number for number, path in enumerate(self.paths)}
        self.owners = _dealt(weights, size)
        # Memory that all processes share. No lock is needed: at worst, two do the same piece of work.
        self.in_hand = _shared_numbers(size)  # for each process, 1 + the number of its file
        self.claims = _shared_numbers(len(self.paths))  # for each file, the last round in which it was taken

    def run(self, work: Callable[[Member], T], on_step: Callable[[], None]) -> list[T]:
        """The result of each process."""
        with ExitStack() as stack:
            try:
                lines = [self._fork(rank, work, stack) for rank in range(self.size)]
            except OSError as error:
                raise CrewFailed(f"no process can start: {error}") from None
            while True:
                topics, messages = zip(
                    *(self._hear(rank, source, on_step) for rank, (source, _) in enumerate(lines)),
                    strict=True,
                )
                if len(set(topics)) > 1:
                    raise CrewFailed(f"the processes are out of step: {topics}")
                if topics[0] == _DONE:
                    return list(map(self.loads, messages))
                for rank, (_, sink) in enumerate(lines):
                    with suppress(OSError):  # `_hear` finds out
                        _send(sink, messages[:rank] + messages[rank + 1 :])

    def dumps(self, message: object) -> bytes:
        """Paths key nearly every table, so each travels as a number, to arrive as the same object."""
        pickler = pickle.Pickler(buffer := io.BytesIO())
        pickler.dispatch_table = {type(Path()): self._reduced}
        pickler.dump(message)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(data))
        unpickler.paths = self.paths
        return unpickler.load()

    def _reduced(self, path: Path) -> tuple[type, tuple[int | str]]:
        return (_NumberedPath, (self.numbers[path],)) if path in self.numbers else (Path, (str(path),))

    def _fork(self, rank: int, work: Callable[[Member], Any], stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
        (up_source, up_sink), (down_source, down_sink) = _pipe(stack), _pipe(stack)
        if (pid := os.fork()) == 0:
            try:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
                up_source.close()
                down_sink.close()
                Member(self, rank, down_source, up_sink).serve(work)
            finally:
                os._exit(0)
        stack.callback(_end, pid)
        up_sink.close()
        down_source.close()
        return up_source, down_sink

    def _hear(self, rank: int, source: BinaryIO, on_step: Callable[[], None]) -> tuple[str, bytes]:
        try:
            while (message := pickle.load(source))[0] == _STEP:
                on_step()
        except (EOFError, pickle.UnpicklingError):
            number = self.in_hand[rank]
            raise CrewFailed("a process died", self.paths[number - 1] if number else None) from None
        topic, data = message
        if topic == _FAILED:
            raise CrewFailed(data)
        return topic, data


class Member(Share):
    """One process of a crew. While it works on a module, it is on its own."""

    def __init__(self, crew: Crew, rank: int, source: BinaryIO, sink: BinaryIO) -> None:
        self._crew, self._rank, self._source, self._sink = crew, rank, source, sink
        self._round = 1
        self.has_company = True

    def serve(self, work: Callable[[Member], Any]) -> None:
        try:
            _send(self._sink, (_DONE, self._crew.dumps(work(self))))
        except Exception:
            _send(self._sink, (_FAILED, traceback.format_exc()))

    def report_step(self) -> None:
        if self._rank == 0:
            _send(self._sink, (_STEP, b""))

    def owns(self, path: Path) -> bool:
        return not self.has_company or self._crew.owners.get(path, 0) == self._rank

    def work_on(
        self, modules: Iterable[Module], work: Callable[[Module], T], helps_out: bool = False
    ) -> dict[Module, T]:
        if not self.has_company:
            return super().work_on(modules, work)
        crew, modules, results = self._crew, list(modules), {}
        chosen = [module for module in modules if self.owns(module.path)]
        chosen += [module for module in reversed(modules) if helps_out and not self.owns(module.path)]
        self.has_company = False
        try:
            for module in chosen:
                number = crew.numbers[module.path]
                if helps_out and crew.claims[number] == self._round:
                    continue
                crew.claims[number], crew.in_hand[self._rank] = self._round, number + 1
                results[module] = work(module)
        finally:
            self.has_company, crew.in_hand[self._rank] = True, 0
        return results

    def exchange(self, topic: str, message: T) -> list[T]:
        if not self.has_company:
            return [message]
        self._round += 1
        data = self._crew.dumps(message)
        try:
            _send(self._sink, (topic, data))
            others = pickle.load(self._source)
        except (OSError, EOFError, pickle.UnpicklingError):
            os._exit(1)  # the parent has gone
        messages = list(map(self._crew.loads, others))
        messages.insert(self._rank, message)
        return messages


class _NumberedPath:
    """Its name in a pickle stands for a look-up in the crew's paths."""


class _Unpickler(pickle.Unpickler):
    paths: list[Path]

    def find_class(self, module: str, name: str) -> Any:
        return self.paths.__getitem__ if name == _NumberedPath.__name__ else super().find_class(module, name)


def _dealt(weights: Mapping[Path, Weight], size: int) -> dict[Path, int]:
    """An owner for each file, such that all have about as much of each kind of work."""
    totals = [sum(kind) or 1 for kind in zip(*weights.values(), strict=True)]
    shares = {path: [*map(truediv, weight, totals)] for path, weight in weights.items()}
    loads, owners = [[0.0] * len(totals)] * size, {}
    for path, share in sorted(shares.items(), key=lambda pair: sum(pair[1]), reverse=True):
        overlaps = [sum(map(mul, load, share)) for load in loads]
        owners[path] = rank = overlaps.index(min(overlaps))
        loads[rank] = [*map(add, loads[rank], share)]
    return owners


def _send(sink: BinaryIO, message: object) -> None:
    pickle.dump(message, sink)
    sink.flush()


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    source, sink = os.pipe()
    stack.enter_context(suppress(BrokenPipeError))  # of a last flush to a dead process
    return stack.enter_context(open(source, "rb")), stack.enter_context(open(sink, "wb"))


def _shared_numbers(count: int) -> memoryview:
    return memoryview(mmap.mmap(-1, 4 * count)).cast("i")


def _end(pid: int) -> None:
    with suppress(OSError):  # a host that ignores SIGCHLD has reaped it
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
