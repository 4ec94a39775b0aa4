import pytest

from tf1migrate.verify.discovery import PipelineFinder
from tf1migrate.verify.outcome import VerifyError
from tf1migrate.verify.scratch import Tree

FILES = {
    "pkg/__init__.py": "",
    "pkg/data.py": """
        import os
        import tensorflow as tf

        def parse(record):
            return tf.parse_single_example(record, {})

        def _records(paths):
            return tf.data.Dataset.list_files(paths).interleave(tf.data.TFRecordDataset, 2)

        def train_input(source, vocabulary_size):
            return _records(os.path.join(source)).map(parse)

        def join(path):
            return tf.data.TextLineDataset(path)

        def total(path):
            with tf.Session() as sess:
                return sess.run(tf.data.TFRecordDataset(path).make_one_shot_iterator().get_next())

        class Reader:
            def read(self, names):
                return tf.train.string_input_producer([names])
        """,
    "main.py": """
        from pkg import data
        SIZE = 30
        data.train_input(["train.tfrecords"], vocabulary_size=SIZE)
        """,
    "pkg/data_test.py": "def fixture():\n    return tf.data.TFRecordDataset('a')",
    "other/data.py": "",
}


@pytest.fixture(scope="module")
def finder(project):
    return PipelineFinder(Tree(project(FILES)))


def test_finds_the_outermost_input_functions_and_their_arguments(finder):
    assert {target.name: target.hints for target in finder.discover(None)} == {
        "pkg/data.py:train_input": {"source": "'{files}'", "vocabulary_size": "30"},
        "pkg/data.py:join": {"path": "'{file}'"},
        "pkg/data.py:Reader.read": {"names": "'{file}'"},
    }
    assert finder.discover("main.py") == []


@pytest.mark.parametrize("text", ["pkg.data:train_input", "pkg/data.py:train_input"])
def test_module_is_a_name_or_a_path(finder, text):
    assert finder.named(text).name == "pkg/data.py:train_input"


def test_ambiguous_module_is_refused(finder):
    with pytest.raises(VerifyError, match="other/data.py, pkg/data.py"):
        finder.named("data:train_input")


def test_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "a.py").write_bytes(b"\xef\xbb\xbfdef load(p):\r\n\treturn tf.data.TFRecordDataset(p)")
    assert [target.name for target in PipelineFinder(Tree(tmp_path)).discover(None)] == ["a.py:load"]


def test_links_to_a_parent_and_environments_are_not_copied(project):
    folder = project({"a/b.py": "", "env/pyvenv.cfg": "", ".git/HEAD": ""})
    (folder / "a" / "up").symlink_to(folder.parent)
    (folder / "dangling").symlink_to("absent")
    assert list(Tree(folder).files) == ["a/b.py"]
