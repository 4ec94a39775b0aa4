"""What the commands share of the terminal: colour, the two streams and the progress bar."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Iterable
from typing import NoReturn, TextIO

import click

from tf1migrate.report.words import printable


class Failure(click.ClickException):
    """The command cannot do its work. Unlike a usage error, it does not show the usage."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Print styled lines. The styles are dropped unless the stream is a colour terminal."""
    text = "".join(f"{line}\n" for line in lines)
    stream = sys.stderr if err else sys.stdout
    text = text.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    click.echo(text, nl=False, err=err, color=wants_colour(stream))


def buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, what a nearly full disk does not take of a write is dropped in silence."""
    stream = sys.stdout
    if isinstance(getattr(stream, "buffer", None), io.FileIO):
        sys.stdout = open(stream.fileno(), "w", encoding=stream.encoding, errors=stream.errors, closefd=False)  # noqa: SIM115


def drop_unwritten_output() -> None:
    """Or Python would try it again as it exits, and replace the exit status with 120."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def finish(status: int, exit_zero: bool) -> NoReturn:
    sys.exit(0 if exit_zero and status == 1 else status)


class ProgressBar:
    """One line on stderr, which appears only on a terminal and once the work has proved slow."""

    REDRAW_SECONDS = 0.1
    WIDTH = 24

    def __init__(self, delay_seconds: float = 0.5) -> None:
        self._next_draw = time.monotonic() + delay_seconds
        self._drawn = 0

    def __call__(self, label: str, done: int, total: int) -> None:
        if time.monotonic() < self._next_draw or not sys.stderr.isatty():
            return
        self._next_draw = time.monotonic() + self.REDRAW_SECONDS
        bar = "#" * (self.WIDTH * done // max(total, 1))
        line = f"[{bar:-<{self.WIDTH}}] {done}/{total} {printable(label)[:36]}"
        click.echo(f"\r{line:<{self._drawn}}", nl=False, err=True)
        self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            click.echo(f"\r{'':<{self._drawn}}\r", nl=False, err=True)
            self._drawn = 0

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()
