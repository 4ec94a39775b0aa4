"""Tests for a part of Estimator, which would fail for want of `tf.estimator` itself."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.support import replacement
from tf1migrate.codemods.calls.call import plan
from tf1migrate.codemods.calls.use import Use, rewrites
from tf1migrate.codemods.rules import ESTIMATOR
from tf1migrate.core.edits import Plan


@rewrites("estimator", "estimator.experimental", "estimator.export", "contrib.estimator")
def has_member(use: Use) -> Plan | None:
    options = use.file.options
    match parent(use.node):
        case ast.Call(ast.Name("hasattr"), [_, ast.Constant(str(member))]) as test:
            if options.target == "latest" and options.adds_files and replacement(f"{use.symbol}.{member}"):
                return plan(ESTIMATOR, use.file, test, "True", f"tf1_support has tf.{use.symbol}.{member}")
    return None
