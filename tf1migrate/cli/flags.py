"""The flags that `rewrite` and `batch` share. Each overrides the setting of its name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import click

from tf1migrate.settings import TARGETS

Command = TypeVar("Command", bound=Callable[..., None])


def _unless_empty(ctx: click.Context, param: click.Parameter, value: tuple[str, ...]) -> object:
    return value or None


def _list_option(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, multiple=True, callback=_unless_empty, help=help)


def setting_flags(command: Command) -> Command:
    """Add the flags. One that is not given reaches the command as None."""
    options: list[Callable[[Command], Command]] = [
        _list_option("--select", "RULE,...", "Apply only these rules."),
        _list_option("--ignore", "RULE,...", "Do not apply these rules."),
        _list_option("--exclude", "PATTERN,...", "Leave these files alone; patterns are as in .gitignore."),
        click.option(
            "--target",
            type=click.Choice(TARGETS),
            help="The TensorFlow release to write for; 2.15 is the last with Estimator.  [default: latest]",
        ),
        click.option("--pad-value", metavar="VALUE", help="Pad with this where a repair has to choose."),
        click.option("--todo/--no-todo", default=None, help="Leave a searchable comment at each leftover."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


exit_zero_flag = click.option("--exit-zero", is_flag=True, help="Exit with 0 where the status would be 1.")
