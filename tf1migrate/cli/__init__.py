"""The command line. Each command lives in the module of its name, and is imported when it is run."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

import click

from tf1migrate import __version__

COMMANDS = ("rewrite", "explain", "inspect", "verify", "batch")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if find_spec(f"{__name__}.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tf1migrate")
def main() -> None:
    """Move TensorFlow 1 code to native TensorFlow 2.

    To see what would change, start with: tf1migrate rewrite --diff PATH
    """
