"""`tf1migrate rewrite`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from tf1migrate.cli.console import Failure, show
from tf1migrate.cli.flags import exit_zero_flag, setting_flags
from tf1migrate.engine.run import migrate, write
from tf1migrate.report import diff, text
from tf1migrate.settings import SettingsError, options_for


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option("--diff", "--dry-run", "show_diff", is_flag=True, help="Print a patch, and write nothing.")
@click.option("--check", is_flag=True, help="Name the files that would change, and write nothing.")
@setting_flags
@click.option("--statistics", is_flag=True, help="Count the findings by rule instead of listing them.")
@click.option("-v", "--verbose", is_flag=True, help="List every change, not only repairs and leftovers.")
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Use up to N processes.")
@exit_zero_flag
def rewrite(
    paths: tuple[Path, ...],
    show_diff: bool,
    check: bool,
    statistics: bool,
    verbose: bool,
    exit_zero: bool,
    **flags: object,
) -> None:
    """Migrate files and folders in place."""
    try:
        options = options_for(paths[0], flags)
    except SettingsError as error:
        raise Failure(str(error)) from None
    base = Path.cwd()
    result = migrate(paths, options)
    if show_diff and sys.stdout.isatty():
        show(diff.for_terminal(diff.patch(result, base)))
    elif show_diff:
        click.echo(diff.patch(result, base), nl=False)
    elif check:
        show(text.pending(result, base), err=True)
    else:
        write(result)
    show(text.statistics(result) if statistics else text.findings(result, base, verbose=verbose), err=True)
    show([*text.summary(result, base), *text.problems(result)], err=True)
    sys.exit(0 if exit_zero and result.exit_status == 1 else result.exit_status)
