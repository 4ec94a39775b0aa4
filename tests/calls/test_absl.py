"""Programs that use tf.flags, tf.app and tf.logging still behave when absl runs them."""

import subprocess
import sys

import pytest

from tests.migrating import migrate_files

DEFINE = """import tensorflow as tf
flags = tf.app.flags
flags.DEFINE_integer('size', 1, '')
FLAGS = flags.FLAGS
"""
GUARD = "if __name__ == '__main__':\n    "


def migrate(folder, files):
    result = migrate_files(folder, files)
    assert not any(file.changed for file in migrate_files(folder, {}).files)
    return "\n".join((folder / name).read_text() for name in files), result


def run(folder, *arguments):
    command = [sys.executable, "main.py", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


PROGRAMS = {
    "app.run": {"main.py": f"{DEFINE}def main(_):\n    print(FLAGS.size)\n{GUARD}tf.app.run()\n"},
    "no app.run": {"main.py": f"{DEFINE}def main():\n    print(FLAGS.size)\n{GUARD}main()\n"},
    "read at the top": {
        "main.py": f"{DEFINE}N = FLAGS.size\ndef main(_):\n    print(N)\n{GUARD}tf.app.run()\n"
    },
    "read in a default": {"main.py": f"{DEFINE}def show(n=FLAGS.size):\n    print(n)\nshow()\n"},
    "read in a class": {
        "main.py": f"{DEFINE}class A:\n    def f(self):\n        return FLAGS.size\nprint(A().f())\n"
    },
    "read first": {"main.py": f"{DEFINE}{GUARD}print(FLAGS.size)\n    tf.app.run(lambda _: 0)\n"},
    "old keywords": {
        "main.py": "import tensorflow as tf\n"
        "tf.flags.DEFINE_integer(flag_name='size', default_value=1, docstring='')\n"
        "print(tf.flags.FLAGS.size)\n"
    },
    "from a module": {
        "config.py": f"{DEFINE}cfg = FLAGS\n",
        "main.py": "from config import cfg as c\nprint(c.size)\n",
    },
    "read by a helper": {
        "config.py": f"{DEFINE}def size():\n    return FLAGS.size\n",
        "main.py": f"import config\n{GUARD}print(config.size())\n",
    },
    "read on import": {
        "config.py": f"{DEFINE}SIZE = FLAGS.size\n",
        "main.py": "import config\nprint(config.SIZE)\n",
    },
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_flags_are_parsed_before_they_are_read(tmp_path, name):
    text, result = migrate(tmp_path, PROGRAMS[name])
    assert "v1" not in text and result.exit_status == 0, text
    assert run(tmp_path, "--size=7", "--unknown").stdout == "7\n"


def test_findings_name_the_old_and_the_new_package(tmp_path):
    _, result = migrate(tmp_path, PROGRAMS["old keywords"])
    assert "tf.flags.FLAGS is now absl.flags.FLAGS" in [finding.message for finding in result.findings]


def test_nothing_is_added_where_app_run_parses(tmp_path):
    assert "sys.argv" not in migrate(tmp_path, PROGRAMS["app.run"])[0]


@pytest.mark.parametrize(
    "files",
    [
        {"library.py": f"{DEFINE}def size():\n    return FLAGS.size\n"},
        {"main.py": f"{DEFINE}def f():\n    flags.DEFINE_bool('x', 0, '')\n    print(FLAGS.x)\nf()\n"},
        {**PROGRAMS["app.run"], "test_main.py": "import main\ndef test_it():\n    main.main(0)\n"},
    ],
    ids=["no caller in sight", "defined in a function", "imported by a test"],
)
def test_flags_stay_lazy_where_no_parse_can_be_placed(tmp_path, files):
    assert "compat.v1.app.flags" in migrate(tmp_path, files)[0]


def test_verbosity_keeps_its_meaning(tmp_path):
    source = """
        import tensorflow as tf
        tf.logging.set_verbosity(tf.logging.INFO)
        tf.logging.debug("hidden")
        tf.logging.info("shown %d", 1)
        tf.logging.log(tf.logging.WARN, "shown %d", 2)
        tf.logging.set_verbosity(tf.logging.ERROR)
        tf.logging.warn("hidden")
    """
    assert "from absl import logging" in migrate(tmp_path, {"main.py": source})[0]
    errors = run(tmp_path).stderr
    assert "shown 1" in errors and "shown 2" in errors and "hidden" not in errors


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("tf.logging.info('a')\ntf.logging.fatal('b')", "tf.get_logger().critical('b')"),
        ("tf.logging.set_verbosity(tf.logging.ERROR)", 'tf.get_logger().setLevel("ERROR")'),
        ("tf.logging.set_verbosity(20)\ntf.logging.info('a')", "tf.get_logger().info('a')"),
        (
            "import logging\nlogging.getLogger('tensorflow').addHandler(h)\ntf.logging.warn('a')",
            "tf.get_logger().warning",
        ),
    ],
)
def test_tensorflows_logger_is_kept_where_absl_would_differ(tmp_path, code, expected):
    assert expected in migrate(tmp_path, {"main.py": f"import tensorflow as tf\n{code}\n"})[0]
