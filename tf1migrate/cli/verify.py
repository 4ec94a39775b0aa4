"""`tf1migrate verify`."""

from __future__ import annotations

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from tf1migrate.cli.console import Failure, show
from tf1migrate.report.words import printable
from tf1migrate.settings import SettingsError, options_for
from tf1migrate.verify import baseline, confinement, render
from tf1migrate.verify.outcome import Tolerance, VerifyError
from tf1migrate.verify.request import DEFAULT_BATCHES, DEFAULT_TIMEOUT, Request
from tf1migrate.verify.workers import Workers

_EXISTING = click.Path(exists=True, path_type=Path)
_NOT_NEGATIVE = click.FloatRange(0)


def _build_baseline(ctx: click.Context, param: click.Parameter, folder: Path | None) -> None:
    if folder is not None and not ctx.resilient_parsing:
        try:
            show([str(baseline.build(folder, _progress))])
        except VerifyError as error:
            raise Failure(str(error)) from None
        ctx.exit()


@click.command(short_help="Run the old and the new code, and compare.")
@click.argument("path", type=_EXISTING)
@click.option("--migrated", type=_EXISTING, metavar="DIR", help="Compare with this migrated copy of PATH.")
@click.option("--tf1-python", metavar="PYTHON", help="Run the original on this Python's TensorFlow 1.15.")
@click.option(
    "--pipeline", "pipelines", multiple=True, metavar="MODULE:FUNCTION", help="Compare this function."
)
@click.option(
    "--arg", "arguments", multiple=True, metavar="NAME=VALUE", help="Set an argument, `params` key or flag."
)
@click.option("--data", multiple=True, metavar="GLOB", help="Read these files, not generated ones.")
@click.option(
    "--batches",
    type=click.IntRange(1),
    metavar="N",
    help=f"Compare up to N batches.  [default: {DEFAULT_BATCHES}]",
)
@click.option(
    "--run", "runs", multiple=True, metavar='"SCRIPT ARGS"', help="Compare a whole program, or -m MODULE."
)
@click.option(
    "--prepare",
    "prepares",
    multiple=True,
    metavar='"SCRIPT ARGS"',
    help="Run this first, on the baseline alone. Both sides start from the files that it leaves.",
)
@click.option("--cwd", metavar="DIR", help="Start the programs in this folder of PATH.")
@click.option("--skip-lines", metavar="REGEX", help="Leave out the lines that match.")
@click.option("--skip-files", multiple=True, metavar="GLOB", help="Leave out the written files that match.")
@click.option(
    "--rtol", type=_NOT_NEGATIVE, default=Tolerance.rtol, show_default=True, help="Relative tolerance."
)
@click.option(
    "--atol", type=_NOT_NEGATIVE, default=Tolerance.atol, show_default=True, help="Absolute tolerance."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"The time limit of each run.  [default: {DEFAULT_TIMEOUT:g}]",
)
@click.option(
    "--record", type=click.Path(dir_okay=False, path_type=Path), help="Save the baseline as a golden file."
)
@click.option(
    "--golden",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the baseline from a golden file.",
)
@click.option(
    "--build-baseline",
    type=click.Path(path_type=Path),
    metavar="DIR",
    is_eager=True,
    expose_value=False,
    callback=_build_baseline,
    help="Install TensorFlow 1.15 in DIR, print the Python for --tf1-python, and exit.",
)
@click.option("--unconfined", is_flag=True, help="Let the code write outside its scratch copy.")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def verify(path: Path, rtol: float, atol: float, output_format: str, unconfined: bool, **flags: Any) -> None:
    """Check that the migrated code does the same as the original.

    This RUNS THE CODE under PATH, in scratch copies, outside which it cannot write. It exits with 0 only
    if something was compared and all of it agreed.
    """
    if not hasattr(os, "fork"):
        raise Failure("verify needs Linux or macOS; on Windows, run it in WSL")
    if find_spec("tensorflow") is None:
        raise Failure('verify needs TensorFlow 2; in a clone of tf1migrate, run: pip install ".[tensorflow]"')
    from tf1migrate.verify import run  # It imports NumPy, which comes with TensorFlow.

    on_term = signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled job cleans up too.
    try:
        request = Request(path, tolerance=Tolerance(rtol, atol), options=options_for(path, {}), **flags)
        with Workers(confinement.unconfined if unconfined else None) as workers:
            caveat = ", unconfined: it can write wherever you can" if unconfined else ""
            _progress(f"verify runs the code in {path}, in scratch copies{caveat}")
            result = run.verify(request, workers, _progress)
    except (VerifyError, SettingsError) as error:
        raise Failure(str(error)) from None
    finally:
        signal.signal(signal.SIGTERM, on_term)
    show([render.as_json(result)] if output_format == "json" else render.as_text(result))
    sys.exit(result.exit_status)


def _progress(step: str) -> None:
    show([printable(step)], err=True)
