"""The command line. Each command lives in the module of its name, and is imported when it is run."""

from __future__ import annotations

import atexit
import gc
from importlib import import_module

import click

from tf1migrate import __version__
from tf1migrate.cli.console import Failure, buffer_stdout, drop_unwritten_output
from tf1migrate.core.collector import collecting_seldom

COMMANDS = ("rewrite", "undo", "explain", "inspect", "verify", "batch")
INTERRUPTED = 130  # as a shell reports Ctrl-C


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        """Left to click, these two would exit with 1, which means a finished run with leftovers."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # as in `| head`, which click ends in silence
        except OSError as error:
            drop_unwritten_output()
            raise Failure(str(error)) from None
        except MemoryError:
            raise Failure("there is not enough memory") from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tf1migrate")
def main() -> None:
    """Move TensorFlow 1 code to native TensorFlow 2.

    To see what would change, start with: tf1migrate rewrite --diff PATH
    """
    buffer_stdout()
    click.get_current_context().with_resource(collecting_seldom())
    atexit.register(gc.freeze)  # or Python spends seconds freeing syntax trees as it exits
