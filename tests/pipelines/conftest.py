import contextlib
import io
import runpy
import sys

import pytest

from tests.migrating import migrate_files
from tests.pipelines.workbench import RULES, files_in, write_data, write_program


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("data"))


@pytest.fixture
def run(data, monkeypatch, tmp_path_factory):
    """Run a graph-mode program with `tf` as `tf.compat.v1`, and return what it prints."""
    import tensorflow as tf

    for name in ("make_one_shot_iterator", "make_initializable_iterator"):
        monkeypatch.setattr(tf.data.Dataset, name, getattr(tf.compat.v1.data, name), raising=False)
    monkeypatch.chdir(data)

    def run_program(files):
        folder = tmp_path_factory.mktemp("program")
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(
                text
                if "/" in name
                else text.replace("import tensorflow as tf", "import tensorflow.compat.v1 as tf")
            )
        with (
            monkeypatch.context() as patch,
            tf.Graph().as_default(),
            contextlib.redirect_stdout(io.StringIO()) as out,
        ):
            tf.compat.v1.get_variable_scope().set_use_resource(False)
            patch.syspath_prepend(folder)
            try:
                runpy.run_path(str(folder / "main.py"), run_name="__main__")
            finally:
                for name in files:
                    sys.modules.pop(
                        name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None
                    )
        return out.getvalue()

    return run_program


@pytest.fixture
def convert(tmp_path):
    """Apply only the pipeline rules. Returns the files before and after, and the findings of those rules."""

    def apply(program, **options):
        before = write_program(program)
        result = migrate_files(tmp_path, before, select=RULES, **options)
        after = files_in(tmp_path)
        migrate_files(tmp_path, {}, select=RULES, **options)
        assert files_in(tmp_path) == after, "a second run changed it"
        return before, after, [finding for finding in result.findings if finding.rule in RULES]

    return apply
