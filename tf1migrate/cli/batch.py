"""`tf1migrate batch`."""

from __future__ import annotations

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tf1migrate import settings
from tf1migrate.cli.console import Failure, ProgressBar, finish, show
from tf1migrate.cli.flags import exit_zero_flag, setting_flags
from tf1migrate.report.words import printable

if TYPE_CHECKING:
    from tf1migrate.batch.summary import SummaryRow


@click.command()
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--workdir",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the clones, patches and reports go. Give it again to resume.",
)
@click.option(
    "--diff", "--dry-run", "dry_run", is_flag=True, help="Leave patches and reports, and commit nothing."
)
@click.option("--push", is_flag=True, help="Push each new branch to its repository, never by force.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(1, 10**6),
    default=600,
    show_default=True,
    help="The time limit for each repository.",
)
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(1),
    help="Repositories at a time.  [default: one per core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the migrations on this Dask cluster.")
@setting_flags
@exit_zero_flag
def batch(
    manifest: Path,
    workdir: Path,
    dry_run: bool,
    push: bool,
    timeout: int,
    jobs: int | None,
    scheduler: str | None,
    exit_zero: bool,
    **flags: object,
) -> None:
    """Migrate many repositories.

    Each line of MANIFEST is a local path or a git URL, then an optional branch, tag or commit. Each
    repository is cloned into DIR, migrated under its own settings, and committed on a branch tf1migrate.
    """
    from tf1migrate.batch import summary
    from tf1migrate.batch.errors import BatchError
    from tf1migrate.batch.manifest import read
    from tf1migrate.batch.run import BatchOptions, run_batch
    from tf1migrate.batch.workdir import INDEX

    if dry_run and push:
        raise click.UsageError("--diff commits nothing, so there is nothing to --push")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the jobs, as on Ctrl-C
    options = BatchOptions(flags, not dry_run, push, timeout, jobs, scheduler)
    try:
        settings.check(flags)
        entries = read(manifest)
        with ProgressBar(delay_seconds=0) as bar:
            rows = run_batch(entries, workdir, options, partial(_progress, bar, len(entries)))
    except (BatchError, settings.SettingsError) as error:
        raise Failure(str(error)) from None
    show([*summary.table(rows), f"Reports: {printable(str(workdir / INDEX))}"], err=True)
    finish(max(row.exit_status for row in rows), exit_zero)


def _progress(bar: ProgressBar, total: int, rows: list[SummaryRow]) -> None:
    bar("repositories", len(rows), total)
    if rows and not sys.stderr.isatty():  # a log gets a line for each instead
        show([f"[{len(rows)}/{total}] {rows[-1].status} {printable(rows[-1].entry.title)}"], err=True)
