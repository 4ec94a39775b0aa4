"""Fork processes that run one function, each on its share of the files."""

from __future__ import annotations

import mmap
import os
import signal
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import combinations
from operator import add, mul, truediv
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.share import Share
from tf1migrate.engine.wire import BROKEN, Codec, Line, connection

T = TypeVar("T")

Weight = tuple[int, ...]  # a measure for each kind of work

# What a member tells its parent. It is stranded if another has stopped, or has asked about another topic.
_NEWS, _DONE, _FAILED, _STRANDED = "news", "done", "failed", "stranded"
_COURTESY = 5  # any more, and a busy machine would starve the worker
# With room for all its findings, a member can exit early. Linux limits the total, so peers get less.
_PARENT_PIPE_BYTES, _PEER_PIPE_BYTES = 2**20, 2**18


class CrewFailed(Exception):
    """The work has to start again. `path` is the file that a process had in hand when it died."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason)
        self.path = path


class Crew:
    def __init__(self, weights: Mapping[Path, Weight], size: int) -> None:
        self.size = size
        self.codec = Codec(weights)
        self.owners = _dealt(weights, size)
        # Memory that all processes share. No lock is needed: at worst, two do the same piece of work.
        self.in_hand = _shared_numbers(size)  # for each process, 1 + the number of its file
        self.claims = _shared_numbers(len(weights))  # for each file, the last round in which it was taken

    def run(self, work: Callable[[Member], T], on_news: Callable[[Any], None]) -> list[T]:
        """The result of each process."""
        with ExitStack() as stack:
            try:
                lines = self._start(work, stack)
            except OSError as error:
                raise CrewFailed(f"no process can start: {error}") from None
            results, stranded = [], []
            for rank, line in enumerate(lines):
                topic, data = self._last_word(rank, line, on_news)
                if topic == _FAILED:
                    raise CrewFailed(data.decode())
                if topic == _STRANDED:  # a later one may show why
                    stranded.append(data.decode())
                else:
                    results.append(self.codec.loads(data))
            if stranded:
                raise CrewFailed(f"the processes are out of step: {stranded}")
            return results

    def _start(self, work: Callable[[Member], Any], stack: ExitStack) -> list[Line]:
        """Fork the members, with a line between each two processes. Returns those of the parent."""
        lines: list[list[Line]] = [[] for _ in range(self.size + 1)]  # the parent comes last
        for first, second in combinations(lines, 2):
            one_end, other_end = connection(
                stack, _PARENT_PIPE_BYTES if second is lines[-1] else _PEER_PIPE_BYTES
            )
            first.append(one_end)
            second.append(other_end)

        def keep_only(own: list[Line]) -> list[Line]:
            for line in (line for some in lines if some is not own for line in some):
                line.close()  # or nobody would notice that its owner has died
            return own

        for rank in range(self.size):
            if (pid := os.fork()) == 0:
                try:
                    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
                    *peers, parent = keep_only(lines[rank])
                    Member(self, rank, peers, parent).serve(work)
                finally:
                    os._exit(0)
            stack.callback(_end, pid)
        return keep_only(lines[-1])

    def _last_word(self, rank: int, line: Line, on_news: Callable[[Any], None]) -> tuple[str, bytes]:
        while True:
            try:
                topic, data = line.receive()
            except BROKEN:
                number = self.in_hand[rank]
                raise CrewFailed("a process died", self.codec.paths[number - 1] if number else None) from None
            if topic != _NEWS:
                return topic, data
            on_news(self.codec.loads(data))


class Member(Share):
    """One process of a crew. While it works on a module, it is on its own."""

    def __init__(self, crew: Crew, rank: int, peers: list[Line], parent: Line) -> None:
        self._crew, self._rank, self._peers, self._parent = crew, rank, peers, parent
        self._round = 1
        self.has_company = True

    def serve(self, work: Callable[[Member], Any]) -> NoReturn:
        try:
            self._stop(_DONE, self._crew.codec.dumps(work(self)))
        except Exception:
            self._stop(_FAILED, traceback.format_exc().encode(errors="backslashreplace"))

    def report(self, news: object) -> None:
        """Tell the parent something that all members know."""
        if self._rank == 0:
            self._parent.send(_NEWS, self._crew.codec.dumps(news))

    def owns(self, path: Path) -> bool:
        return not self.has_company or self._crew.owners.get(path, 0) == self._rank

    def take_over(self, paths: Iterable[Path]) -> None:
        if self.has_company:
            for rank, some in enumerate(self.exchange("owners", list(paths))):
                self._crew.owners |= dict.fromkeys(some, rank)

    def work_on(
        self, modules: Iterable[Module], work: Callable[[Module], T], spare: Iterable[Module] = ()
    ) -> dict[Module, T]:
        if not self.has_company:
            return super().work_on(modules, work)
        crew, results, spare = self._crew, {}, list(spare)
        chosen = [module for module in modules if self.owns(module.path)]
        chosen += [module for module in spare if not self.owns(module.path)]
        self.has_company = False
        try:
            for module in chosen:
                number = crew.codec.numbers[module.path]
                if spare and crew.claims[number] == self._round:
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
        data, answers = self._crew.codec.dumps(message), []
        # The lower rank speaks first, and all take the others in order, so none waits for ever.
        with suppress(*BROKEN):
            for line in self._peers[: self._rank]:
                answers.append(line.receive())
                line.send(topic, data)
            for line in self._peers[self._rank :]:
                line.send(topic, data)
                answers.append(line.receive())
        if [asked for asked, _ in answers] != [topic] * len(self._peers):
            self._stop(_STRANDED, topic.encode())
        messages = [self._crew.codec.loads(answer) for _, answer in answers]
        messages.insert(self._rank, message)
        return messages

    def give_way(self) -> None:
        with suppress(OSError):
            os.nice(_COURTESY)

    def _stop(self, topic: str, data: bytes) -> NoReturn:
        try:
            for line in self._peers:
                line.close()  # first, since the parent may be listening to one that waits for this
            self._parent.send(topic, data)
        finally:
            os._exit(0)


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


def _shared_numbers(count: int) -> memoryview:
    return memoryview(mmap.mmap(-1, 4 * count)).cast("i")


def _end(pid: int) -> None:
    with suppress(OSError):  # a host that ignores SIGCHLD has reaped it
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
