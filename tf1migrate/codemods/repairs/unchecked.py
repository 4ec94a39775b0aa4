"""The finding for a suspect call that a limit keeps from being judged."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.codemods.repairs.checks import place_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level
from tf1migrate.core.rules import Rule

UNCHECKED_CALL = Rule(
    "unchecked-call",
    "A call that the repair rules could not check, for a limit on their effort, is reported.",
    "A repair must suit every caller. If a program is too large to follow to its end, or its calls are "
    "recursive or nested too deeply, some callers stay unseen. "
    "The call may well be correct.",
    recipe="Run the code on real data. If it works, add a `# tf1migrate: ignore` comment.",
)


def unchecked(module: Module, call: ast.Call, reason: str, wanted: Plan | None) -> Plan:
    """`wanted` is what the callers that were seen would have had."""
    advice, cause = "test it on real data", None
    if wanted:
        held = wanted.findings[0]
        advice = f"it is left as it is, though what was followed would have had this: {held.message}"
        cause = held.cause
    message = f"{last_word(call.func)} is not fully checked, since {reason}; {advice}"
    finding = UNCHECKED_CALL.finding(Level.REVIEW, place_of(module, call), message, cause)
    return Plan(UNCHECKED_CALL.name, findings=[finding])
