"""`python -m libcst.tool codemod -x tf1migrate.libcst_command.MigrateCommand PATH`."""

from __future__ import annotations

import libcst
from libcst.codemod import CodemodCommand

from tf1migrate import migrate_source
from tf1migrate.core.findings import Level
from tf1migrate.report.words import printable


class MigrateCommand(CodemodCommand):
    DESCRIPTION = "Move TensorFlow 1 code to TensorFlow 2, one file at a time."

    def transform_module_impl(self, tree: libcst.Module) -> libcst.Module:
        source, migration = migrate_source(tree.bytes, self.context.filename)
        for finding in migration.findings:
            if Level[finding.level.upper()].is_leftover:
                self.warn(
                    printable(
                        f"{finding.path}:{finding.line}:{finding.column}: {finding.rule} {finding.message}"
                    )
                )
        for error in migration.errors:
            self.warn(printable(error))
        return tree if source == tree.bytes else libcst.parse_module(source)
