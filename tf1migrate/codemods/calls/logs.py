"""tf.logging."""

from __future__ import annotations

import re

from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import plan_name
from tf1migrate.codemods.calls.constants import project_mentions, tf_name
from tf1migrate.codemods.calls.use import File, Use, rewrites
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
_HAS_MESSAGES = (
    rf"logging\.(?:{'|'.join(_MESSAGES)}|log\w*|vlog)\b|logging (?:import|as)\b|= *[\w.]+\.logging\s"
)
_NEEDS_THE_LOGGER = (
    r"""getLogger\(u?['"]tensorflow""",
    r"get_logger\(\)\.(?:addHandler|handlers|propagate)",
    r"basicConfig\(",
    r"getattr\([\w.]*\.logging,",
    r"logging\.get_verbosity",
    r"\.logging\.(?:set_verbosity|log\w*)\((?!\s*[\w.]*logging\.[A-Z]+\s*[,)])",
)
_TRAINS_ALOUD = (r"Estimator\(", "LoggingTensorHook", r"learning\.train\(")
LOGGING_SIGNS = (_HAS_MESSAGES, *_NEEDS_THE_LOGGER, *_TRAINS_ALOUD)


@rewrites("logging", "logging.*")
def logging_member(use: Use) -> Plan | None:
    file, member = use.file, use.symbol.partition(".")[2]
    to_absl = _goes_to_absl(file)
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


def _goes_to_absl(file: File) -> bool:
    """One answer for the project, since a verbosity that one file sets must govern the others."""
    # Estimator and slim report progress through TensorFlow's logger, which only app.run ties to absl's.
    trains_aloud = project_mentions(file, *_TRAINS_ALOUD)
    return (
        project_mentions(file, _HAS_MESSAGES)
        and not project_mentions(file, *_NEEDS_THE_LOGGER)
        and not (trains_aloud and not project_mentions(file, r"app\.run\("))
    )
