import sys

import pytest

from tests.migrating import migrate_source
from tf1migrate import support


@pytest.fixture
def run_migrated(tmp_path, monkeypatch):
    """Migrate a TF1 module and run it in this process. Gives its variables; `text` is the new code."""
    monkeypatch.setitem(sys.modules, "tf1_support", support)

    def run(code):
        text, result = migrate_source(tmp_path, code)
        again = migrate_source(tmp_path, text)[1]
        assert not any(file.changed for file in again.files)
        assert "internal-error" not in {finding.rule for finding in result.findings}
        scope = {"text": text, "findings": again.findings}
        exec(compile(text, tmp_path / "main.py", "exec"), scope)
        return scope

    return run
