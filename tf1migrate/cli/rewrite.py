"""`tf1migrate rewrite`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from tf1migrate.cli.console import Failure, ProgressBar, finish, show
from tf1migrate.cli.flags import exit_zero_flag, setting_flags
from tf1migrate.cli.interactive import Reviewer
from tf1migrate.core.result import Result
from tf1migrate.engine.run import write
from tf1migrate.report import diff, machine, text
from tf1migrate.report.words import count, printable
from tf1migrate.runner import migrate_bytes, migrate_paths
from tf1migrate.settings import SettingsError
from tf1migrate.source.discovery import shown
from tf1migrate.source.writing import is_written, replace_whole

_ANY_PATH = click.Path(readable=False, path_type=Path)  # one that cannot be read must not stop the others


class Output(NamedTuple):
    """The flags that decide what becomes of a result."""

    show_diff: bool
    check: bool
    output_format: str
    report: Path | None
    statistics: bool
    verbose: bool

    @property
    def writes(self) -> bool:
        return not self.show_diff and not self.check


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--diff", "--dry-run", "show_diff", is_flag=True, help="Print a patch, and write nothing.")
@click.option("--check", is_flag=True, help="Name the files that would change, and write nothing.")
@click.option("-i", "--interactive", is_flag=True, help="Show each change, and ask before making it.")
@setting_flags
@click.option(
    "--report",
    metavar="FILE.html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a page with verdicts, leftovers and diffs.",
)
@click.option(
    "--output-format",
    type=click.Choice(["text", *machine.FORMATS]),
    default="text",
    help="Print the findings on stdout in a machine format.",
)
@click.option("--statistics", is_flag=True, help="Count the findings by rule instead of listing them.")
@click.option("-v", "--verbose", is_flag=True, help="List every finding, and every cause of each verdict.")
@click.option(
    "--stdin-filename", metavar="FILE", type=_ANY_PATH, help="The file that standard input stands for."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Use up to N processes.  [default: one per core]",
)
@exit_zero_flag
def rewrite(
    paths: tuple[str, ...], interactive: bool, stdin_filename: Path | None, exit_zero: bool, **flags: Any
) -> None:
    """Migrate files and folders in place. `tf1migrate undo` puts them back.

    With - as PATH, migrate standard input to standard output.

    \b
    Exit status:
      0  done, and nothing is left for a person
      1  something is left, or with --diff or --check a file would change
      2  wrong usage, or a path cannot be read or written
    """
    output = Output(**{name: flags.pop(name) for name in Output._fields})
    _check_usage(paths, interactive, stdin_filename, output)
    title = ", ".join(os.path.basename(os.path.abspath(path)) for path in paths[:3])
    to_write = Result()
    try:
        if paths == ("-",):
            result, base = _rewrite_stdin(stdin_filename, flags, output)
        else:
            result, base = _migrate_paths(paths, flags, interactive)
            if output.writes:
                write(to_write := result)
        _tell(result, base, output, title)
    except SettingsError as error:
        raise Failure(str(error)) from None
    except (KeyboardInterrupt, MemoryError):
        show(map(printable, _written_so_far(to_write)), err=True)
        raise
    finish(result.exit_status, exit_zero)


def _check_usage(
    paths: Sequence[str], interactive: bool, stdin_filename: Path | None, output: Output
) -> None:
    from_stdin = "-" in paths
    is_machine = output.output_format != "text"
    report = output.report
    for is_wrong, message in (
        ("" in paths, "PATH is empty; the current folder is ."),
        ((from_stdin or interactive) and not sys.stdin, "standard input is closed"),
        (from_stdin and len(paths) > 1, "- cannot be given with other paths"),
        (
            from_stdin and interactive,
            "--interactive reads its answers from standard input, so PATH cannot be -",
        ),
        (stdin_filename and not from_stdin, "--stdin-filename needs - as PATH"),
        (
            is_machine and (output.show_diff or from_stdin and output.writes),
            "stdout holds either code or --output-format; use --check to get the findings and write nothing",
        ),
        (
            report and report.suffix.lower() not in (".html", ".htm"),
            "--report needs a name that ends in .html",
        ),
        (report and not os.path.isdir(report.parent), "the folder of --report does not exist"),
    ):
        if is_wrong:
            raise click.UsageError(message)


def _written_so_far(result: Result) -> Iterator[str]:
    changed = [file for file in result.files if file.changed]
    written = [file.path for file in changed if is_written(file)]
    yield ""
    yield from (f"wrote {shown(path)}" for path in written)
    if written:
        done = f"Wrote {len(written):,} of {count(len(changed), 'file')}."
        yield f"{done} Run again to finish, or `tf1migrate undo` to put them back."
    else:
        yield "No file was written."


def _migrate_paths(
    paths: Sequence[str], flags: Mapping[str, object], interactive: bool
) -> tuple[Result, Path]:
    base = Path.cwd()
    with ProgressBar() as bar:
        decide, progress = (Reviewer(base), None) if interactive else (None, partial(bar, "steps"))
        result = migrate_paths([Path(path) for path in paths], flags, decide, progress)
    return result, base


def _rewrite_stdin(filename: Path | None, flags: Mapping[str, object], output: Output) -> tuple[Result, Path]:
    data = sys.stdin.buffer.read()
    result, base = migrate_bytes(data, filename, flags)
    if output.writes:
        result.written = True
        _print_code(result.files[0].after if result.files else data)
    return result, base


def _print_code(data: bytes) -> None:
    if sys.stdout.isatty():
        show(printable(line.decode(errors="backslashreplace")) for line in data.splitlines())
    else:
        click.echo(data, nl=False)


def _tell(result: Result, base: Path, output: Output, title: str) -> None:
    if output.report:
        from tf1migrate.report import html

        try:
            replace_whole(output.report, html.page(result, base, title))
        except OSError as error:
            result.errors.append(f"cannot write {output.report}: {error.strerror}")
    if output.show_diff and sys.stdout.isatty():
        show(diff.for_terminal(diff.patch(result, base)))
    elif output.show_diff:
        click.echo(diff.patch(result, base), nl=False)

    lines: list[str] = []
    if output.output_format == "sarif":
        result.warnings += machine.sarif_cut(result)
    if output.output_format != "text":
        click.echo(machine.FORMATS[output.output_format](result, base).encode(), nl=False)
    elif not output.statistics:
        lines += text.findings(result, base, verbose=output.verbose)
    if output.statistics:
        lines += text.statistics(result)
    if output.check:
        lines += text.pending(result, base)
    show([*lines, *text.summary(result, base, verbose=output.verbose), *text.problems(result)], err=True)
