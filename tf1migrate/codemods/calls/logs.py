"""tf.logging."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, mentions, tensorflow_modules
from tf1migrate.codemods.calls.call import plan_name
from tf1migrate.codemods.calls.constants import tf_name
from tf1migrate.codemods.calls.use import Use, rewrites
from tf1migrate.codemods.calls.vocabulary import nodes_named, uses_name
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.rules import Rule

LOGGING = Rule(
    "logging",
    "tf.logging becomes absl.logging, or TensorFlow's own logger.",
    "absl's levels are other numbers, its fatal() aborts the process, and handlers on the `tensorflow` "
    "logger do not see its messages. Where that matters, calls go to tf.get_logger(), as they did in TF1.",
    before='tf.logging.warn("slow")',
    after='logging.warning("slow")',
)

_ABSL = stand_in("absl.logging")
_LOGGER = f"{TF}.get_logger()"
_LEVELS = {"DEBUG": "DEBUG", "INFO": "INFO", "WARN": "WARNING", "ERROR": "ERROR", "FATAL": "CRITICAL"}
_MESSAGES = {"debug": "debug", "info": "info", "warn": "warning", "warning": "warning", "error": "error"}
_TAKE_A_LEVEL = ("set_verbosity", "log", "log_if", "log_every_n", "log_first_n", "vlog")
_LOGGER_METHODS = _MESSAGES | {
    "fatal": "critical",
    "log": "log",
    "vlog": "log",
    "set_verbosity": "setLevel",
    "get_verbosity": "getEffectiveLevel",
}
_TRAINS_ALOUD = r"\w*Estimator|LoggingTensorHook|learning"


@rewrites("logging", "logging.*")
def logging_member(use: Use) -> Plan | None:
    file, member = use.file, use.symbol.partition(".")[2]
    project = file.names.project
    to_absl = project.fact(_goes_to_absl, lambda: _goes_to_absl(project))
    code = None
    if member in _LEVELS:
        call = parent(use.node)
        function = tf_name(file, getattr(call, "func", None)).removeprefix("logging.")
        if to_absl and function in _TAKE_A_LEVEL and function != "vlog" and member != "FATAL":
            code = f"{_ABSL}.{_LEVELS[member]}"
        elif function == "set_verbosity":
            code = f'"{"FATAL" if member == "FATAL" else _LEVELS[member]}"'
        else:
            code = f"{stand_in('logging')}.{_LEVELS[member]}"
    elif to_absl and member in _MESSAGES:
        code = f"{_ABSL}.{_MESSAGES[member]}"
    elif to_absl and member in _TAKE_A_LEVEL and _has_absl_level(use, member):
        code = f"{_ABSL}.{member}"
    elif member in _LOGGER_METHODS:
        code = f"{_LOGGER}.{_LOGGER_METHODS[member]}"
    return plan_name(LOGGING, use, code) if code else None


def _has_absl_level(use: Use, member: str) -> bool:
    level = tf_name(use.file, use.call.args[0]) if use.call and use.call.args else ""
    is_fatal = level == "logging.FATAL" and member != "set_verbosity"
    return member != "vlog" and bool(re.fullmatch(r"logging\.[A-Z]+", level)) and not is_fatal


def _goes_to_absl(project: Project) -> bool:
    """One answer for the project, since a verbosity that one file sets must govern the others."""
    found = [mention for module in tensorflow_modules(project) for mention in mentions(project, module)]
    uses = [m for m in found if m.name.written.rpartition("tf_")[2].partition(".")[0] == "logging"]
    members = {use.name.written.partition("logging.")[2] for use in uses}
    has_messages = not members.isdisjoint(("", *_MESSAGES, *_TAKE_A_LEVEL[1:])) or _imports_absl(project)
    # Estimator and slim report progress through TensorFlow's logger, which only app.run ties to absl's.
    is_silenced = uses_name(project, _TRAINS_ALOUD) and not any(
        last_word(getattr(node, "value", None)) == "app" for _, node in nodes_named(project, "run")
    )
    needs_logger = "get_verbosity" in members or any(map(_computes_level, uses)) or _sets_up_logger(project)
    return has_messages and not needs_logger and not is_silenced


def _imports_absl(project: Project) -> bool:
    names = (names_of(project, module).resolve(node) for module, node in nodes_named(project, "logging"))
    return "absl.logging" in names


def _computes_level(use: Mention) -> bool:
    if last_word(getattr(parent(use.node), "func", None)) == "getattr":
        return True
    if use.call is None or last_word(use.node) not in _TAKE_A_LEVEL[:-1]:
        return False
    level = use.call.args[0] if use.call.args else None
    return not (
        isinstance(level, ast.Attribute) and level.attr.isupper() and "logging" in last_word(level.value)
    )


def _sets_up_logger(project: Project) -> bool:
    for _, node in nodes_named(project, "getLogger", "get_logger", "basicConfig"):
        if call := call_of(node):
            is_named = bool(call.args) and str(getattr(call.args[0], "value", "")).startswith("tensorflow")
            is_changed = last_word(parent(call)) in ("addHandler", "handlers", "propagate")
            if {"getLogger": is_named, "get_logger": is_changed}.get(last_word(node), True):
                return True
    return False
