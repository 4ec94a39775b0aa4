"""tf.case over a dict, whose keys a TF2 tensor cannot be."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import call_of, given, last_word
from tf1migrate.codemods.calls.call import plan_edits
from tf1migrate.codemods.calls.constants import called, constant, mentions, origin
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.rules import Rule

CASE = Rule(
    "case-pairs",
    "tf.case gets a list of pairs in place of a dict.",
    "A TF2 tensor cannot be a key. TF1 tried a dict's tests in the order of their operations' names.",
    before="tf.case({x < 0: f, x > 9: g}, h, exclusive=True)",
    after="tf.case([(x < 0, f), (x > 9, g)], h, exclusive=True)",
    recipe="If two tests can hold at once, put the one that should win first.",
)

_COMPARISONS = {ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal"}


@scans_file
def dicts_of_cases(file: File) -> list[Plan]:
    calls = filter(None, map(call_of, file.module.index.attributes.get("case", ())))
    found = (_plan(file, call) for call in calls if called(file, call))
    return list(filter(None, found))


def _plan(file: File, call: ast.Call) -> Plan | None:
    argument = given(call, 0, "pred_fn_pairs")
    table = argument and origin(file, argument)
    if argument is None or not isinstance(table, ast.Dict | ast.DictComp):
        return None
    is_exclusive = constant(file, given(call, 2, "exclusive"), False) is True
    if len(mentions(file, argument)) > 1 or None in getattr(table, "keys", ()):
        return None
    if isinstance(table, ast.DictComp):
        code, is_settled = _comprehension(table), is_exclusive
    else:
        pairs = [(key, value) for key, value in zip(table.keys, table.values, strict=True) if key]
        names = [_operation(file, key) for key, _ in pairs]
        is_settled = is_exclusive or len(pairs) == 1 or all(names)
        if is_settled and not is_exclusive:
            pairs.sort(key=lambda pair: _operation(file, pair[0]))
        code = f"[{', '.join(f'({hole(key)}, {hole(value)})' for key, value in pairs)}]"
    if file.stays_in_graph_mode and not is_settled:
        return None
    plan = plan_edits(CASE, file, call, [Replace(table, code)], "tf.case now gets a list of pairs")
    if not is_settled:
        message = "TF1 tried these tests in no set order; if two can hold at once, put the winner first"
        plan.findings = [CASE.finding(Level.REVIEW, file.module.location(call), message)]
    return plan


def _comprehension(table: ast.DictComp) -> str:
    clauses = "".join(
        f" for {hole(g.target)} in {hole(g.iter)}" + "".join(f" if {hole(test)}" for test in g.ifs)
        for g in table.generators
    )
    return f"[({hole(table.key)}, {hole(table.value)}){clauses}]"


def _operation(file: File, test: ast.expr) -> str:
    """Its name as TF1 sorted it, or "" if that does not show."""
    test = origin(file, test)
    if isinstance(test, ast.Compare):
        is_reflected = isinstance(constant(file, test.left), int | float)
        return "" if is_reflected else _COMPARISONS.get(type(test.ops[0]), "")
    is_plain = isinstance(test, ast.Call) and called(file, test) and len(test.args) <= 2 and not test.keywords
    return last_word(getattr(test, "func", None)) if is_plain else ""
