"""The short cuts that keep large projects quick, and what they must not cost."""

import gc
from pathlib import Path
from unittest import mock

import pytest

from tests.migrating import migrate_files
from tf1migrate.analysis import budget
from tf1migrate.analysis.interpreter.pruning import PruningInterpreter
from tf1migrate.analysis.interpreter.values import Const, Node
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tracing import run_program
from tf1migrate.codemods.data.streams import traces
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate

SCRIPT = """
import tensorflow as tf
import library
x = tf.placeholder(tf.float32)
y = library.{}(x)
with tf.Session() as sess:
    print(sess.run(y, {{x: 1.0}}))
"""
LIBRARY = """
import tensorflow as tf
def square(x):
    return tf.square(x)
def imported(x):
    return tf.train.import_meta_graph("model.meta")
"""
BUSY = "def busy(x):\n    return " + " + ".join(["abs(x)"] * 100) + "\n" + "busy(1)\n" * 2
BUSY += "".join(f"total = {' + '.join(['len(str(1))'] * 100)}\n" for _ in range(10))


def test_the_collector_rests_during_a_migration_and_is_then_as_the_caller_set_it(tmp_path):
    (tmp_path / "main.py").write_text(LIBRARY)
    before, during = gc.get_threshold(), []
    migrate([tmp_path], Options(), progress=lambda *_: during.append(gc.get_threshold()[0]))
    assert min(during) > before[0]
    assert gc.get_threshold() == before


def test_a_large_program_is_lifted_if_it_reaches_no_obstacle(tmp_path):
    result = migrate_files(tmp_path, {"main.py": SCRIPT.format("square"), "library.py": LIBRARY})
    assert "Session" not in (tmp_path / "main.py").read_text()
    assert [f.level.label for f in result.findings if f.rule == "sessions"] == ["migrated"]


def test_a_large_program_is_refused_at_the_line_that_it_can_reach(tmp_path):
    result = migrate_files(tmp_path, {"main.py": SCRIPT.format("imported"), "library.py": LIBRARY})
    (finding,) = (f for f in result.findings if f.rule == "sessions")
    assert "`tf.train.import_meta_graph` has no form outside graph mode" in finding.message
    assert (finding.cause.path.name, finding.cause.line) == ("library.py", 6)


def test_a_helper_that_is_no_longer_followed_is_not_taken_for_a_constant(tmp_path):
    pipeline = """
def size():
    return tf.random_uniform([], 1, 9, tf.int32)
size(), size()
queue = tf.train.range_input_producer(size(), shuffle=False)
with tf.Session() as sess:
    tf.train.start_queue_runners()
    print(sess.run(queue.dequeue()))
"""
    result = migrate_files(tmp_path, {"main.py": "import tensorflow as tf\n" + BUSY + pipeline})
    (finding,) = (f for f in result.findings if f.rule == "queue-pipeline")
    assert finding.level.label == "compat" and "changes at each run" in finding.message


def test_a_large_program_is_lifted_though_its_session_comes_late_and_from_afar(tmp_path):
    step = "import tensorflow as tf\ndef f():\n    return tf.get_variable('v{}', [])\n"
    steps = {f"step{number}.py": step.format(number) for number in range(7)}
    library = f"""
import tensorflow as tf
import {", ".join(name[:-3] for name in steps)}
def show():
    total = {" + ".join(f"{name[:-3]}.f()" for name in steps)}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print(sess.run(total))
"""
    script = BUSY * 2 + "import library\nif __name__ == '__main__':\n    library.show()\n"
    migrate_files(tmp_path, {"main.py": script, "library.py": library} | steps)
    assert "Session" not in (tmp_path / "library.py").read_text()


PIPELINE = """
import tensorflow as tf
def numbers():
    return tf.train.range_input_producer(3, shuffle=False).dequeue()
"""
CONSUMER = """
with tf.Session() as sess:
    tf.train.start_queue_runners()
    print(sess.run({}))
"""


def queue_verdicts(result):
    return [f.level.label for f in result.findings if f.rule == "queue-pipeline"]


def fan_out(header, call, indent=""):
    """Thirty helpers, each of which calls the next blocked."""
    lines = [(header.format(n), f"    {call.format(n + 1)}, {call.format(n + 1)}") for n in range(30)]
    return "".join(f"{indent}{line}\n" for pair in lines for line in pair)


def test_a_model_past_the_limit_on_handovers_stays_in_graph_mode_with_a_finding(tmp_path, monkeypatch):
    library = "import tensorflow as tf\ndef scaled(x):\n    return x * tf.get_variable('w', [])\n"
    script = SCRIPT.format("scaled").replace(
        "sess:\n", "sess:\n    tf.global_variables_initializer().run()\n"
    )
    files = {"main.py": script, "library.py": library}
    assert "store" in {f.rule for f in migrate_files(tmp_path / "within", files).findings}
    monkeypatch.setattr(budget, "handovers", lambda: 3)
    result = migrate_files(tmp_path / "past", files)
    assert any("too large to follow" in f.message for f in result.findings if f.rule == "sessions")
    assert "tf.compat.v1.Session()" in (tmp_path / "past/main.py").read_text()


def test_a_large_program_gets_the_same_effort_as_any(tmp_path):
    result = migrate_files(tmp_path, {"main.py": PIPELINE + BUSY * 8 + CONSUMER.format("numbers()")})
    assert queue_verdicts(result) == ["migrated"]


def test_a_pipeline_past_the_limit_on_steps_gets_a_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "STEPS", 1000)
    result = migrate_files(tmp_path, {"main.py": PIPELINE + BUSY + CONSUMER.format("numbers()")})
    (finding,) = (f for f in result.findings if f.rule == "queue-pipeline")
    line = (tmp_path / "main.py").read_text().splitlines()[finding.location.line - 1]
    assert "too large to follow" in finding.message and "range_input_producer" in line


def test_methods_that_only_keep_their_objects_books_do_not_use_up_the_effort(tmp_path):
    books = "class Books:\n" + fan_out("def f{}(self):", "self.f{}()", "    ")
    books += "    def f30(self):\n        self.count = 1\nBooks().f0()\n"
    result = migrate_files(tmp_path, {"main.py": PIPELINE + books + CONSUMER.format("numbers()")})
    assert queue_verdicts(result) == ["migrated"]


def test_a_model_that_changes_other_objects_and_runs_does_not_use_up_the_effort(tmp_path):
    model = "losses = {}\n" + fan_out("def f{}(sess):", "f{}(sess)")
    model += "def f30(sess):\n    losses['last'] = sess.run(tf.zeros([]))\n"
    result = migrate_files(tmp_path, {"main.py": PIPELINE + model + CONSUMER.format("[numbers(), f0(sess)]")})
    assert queue_verdicts(result) == ["migrated"]


def test_a_late_use_of_a_single_example_is_still_seen(tmp_path):
    model = "losses = {}\n" + fan_out("def f{}():", "f{}()") + "def f30():\n    losses['last'] = 0\nf0()\n"
    uses = """
def scaled(x):
    return x * tf.Variable(2)
scaled(tf.constant(1)), scaled(tf.constant(2))
batch = tf.train.batch([scaled(numbers())], 2)
"""
    result = migrate_files(tmp_path, {"main.py": PIPELINE + model + uses + CONSUMER.format("batch")})
    (finding,) = (f for f in result.findings if f.rule == "queue-pipeline")
    assert "makes a variable" in finding.message


def test_a_model_that_takes_single_examples_does_not_use_up_the_effort(tmp_path):
    model = fan_out("def f{}(x):", "f{}(x)") + "def f30(x):\n    return x * tf.Variable(1)\n"
    result = migrate_files(tmp_path, {"main.py": PIPELINE + model + CONSUMER.format("f0(numbers())")})
    assert queue_verdicts(result) == ["migrated"]


def test_a_helper_that_was_skipped_is_followed_if_the_examples_depend_on_it(tmp_path):
    pipeline = """
def offset(n):
    return tf.constant(n) + 1
offset(1), offset(2)
shift = offset(3)
batch = tf.train.batch([numbers() + shift], 2)
"""
    result = migrate_files(tmp_path, {"main.py": PIPELINE + BUSY + pipeline + CONSUMER.format("batch")})
    assert queue_verdicts(result) == ["migrated"]


class Incurious(PruningInterpreter):
    def must_follow(self, function):
        return False


@pytest.mark.parametrize(
    "body", ["self.size = 2", "self.grow()", "self.size += 1", "self.size = tf.add(1, 1)"]
)
def test_an_attribute_is_forgotten_if_a_method_that_is_no_longer_followed_may_set_it(body):
    program = f"""
class Settings:
    def __init__(self):
        self.size, self.depth = 1, 5
    def grow(self):
        self.size = 2
    def update(self, is_due):
        self.calls = 1
        if is_due:
            {body}
settings = Settings()
settings.update(False), settings.update(False), settings.update(True)
size, depth = settings.size, settings.depth
"""
    module = Module(Path("/project/main.py"), "import tensorflow as tf\n" + BUSY + program)
    trace = run_program(
        Incurious(Project(Path("/project"), [module], frozenset()), module, frozenset()), None
    )
    assert [frame.name for frame in trace.frames].count("update") == 2
    known = {name: binding.value for name, binding in trace.frames[0].slots.items()}
    assert not isinstance(known["size"], Const | Node) and known["depth"].value == 5


def traced_entries(folder, files):
    with mock.patch.object(traces, "run_program", wraps=run_program) as spy:
        result = migrate_files(folder, files, select={"queue-pipeline"})
    return {call.args[0].trace.entry.path.name for call in spy.call_args_list}, result


@pytest.mark.parametrize(
    "other", ["", "def more():\n    return tf.train.range_input_producer(2).dequeue()\n"]
)
def test_programs_are_not_traced_once_all_their_pipelines_are_ruled_out(tmp_path, other):
    blocked = """
def batches():
    fed = tf.FIFOQueue(1, tf.int32, shapes=[])
    return tf.train.batch([numbers(), fed.dequeue_many(2)], 2)
"""
    script = "import tensorflow as tf\nimport inputs\n" + CONSUMER.format("inputs.batches()")
    second = script.replace("batches", "more") if other else script
    files = {"inputs.py": PIPELINE + blocked + other, "a.py": script, "b.py": second}
    entries, result = traced_entries(tmp_path, files)
    assert ("b.py" in entries) == bool(other)
    assert queue_verdicts(result) == ["compat"] + ["migrated"] * bool(other)


def test_a_program_that_only_shares_a_method_name_with_a_pipeline_is_not_traced(tmp_path):
    source = "import base\nclass Source(base.Base):\n    def build(self):\n        return numbers()\n"
    files = {
        "base.py": "class Base:\n    def __call__(self):\n        return self.build()\n",
        "main.py": PIPELINE + source + CONSUMER.format("Source().build()"),
        "other.py": "import base\nbase.Base()\n",
    }
    entries, _ = traced_entries(tmp_path, files)
    assert "main.py" in entries and "other.py" not in entries


def test_a_runner_that_the_program_keeps_is_refused_without_a_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "STEPS", 1)
    source = """
import tensorflow as tf
def update(self, statistics):
    queue = tf.FIFOQueue(1, [tf.float32])
    self.runner = tf.train.QueueRunner(queue, [queue.enqueue(statistics)])
    return queue.dequeue()
"""
    (finding,) = (f for f in migrate_files(tmp_path, {"a.py": source}).findings if f.rule == "queue-pipeline")
    assert finding.level.label == "compat" and "also used elsewhere" in finding.message


def test_an_assign_is_checked_past_callers_that_fan_out(tmp_path):
    source = (
        "import tensorflow as tf\n"
        + fan_out("def f{}(v):", "f{}(v)")
        + """
def f30(v):
    v.assign([1.0, 2.0])
v = tf.Variable([0.0, 0.0])
f0(v)
v.assign([1.0, 2.0, 3.0])
"""
    )
    (finding,) = (f for f in migrate_files(tmp_path, {"a.py": source}).findings if f.rule == "assign-shape")
    assert finding.location.line == source.count("\n")


def test_a_value_past_the_limit_on_sources_gets_one_finding_for_its_file(tmp_path, monkeypatch):
    code = "import tensorflow as tf\ntf.to_float(1)\ndef show(x):\n    print(float(x), int(x))\n"
    code += "".join(f"show({number})\n" for number in range(20))
    assert "unfollowed-value" not in {f.rule for f in migrate_files(tmp_path, {"main.py": code}).findings}
    monkeypatch.setattr(budget, "STEPS", 1500)
    found = [f for f in migrate_files(tmp_path, {"main.py": code}).findings if f.rule == "unfollowed-value"]
    assert [f.location.line for f in found] == [4]
