"""Monitored Sessions, Supervisors and what goes with them, over the store."""

from textwrap import dedent

import pytest

from tests.sessions.runner import fault_of, migrate_files, migrate_program
from tf1migrate.engine import run

START = """
import glob, logging, os, time
import tensorflow as tf
slim = tf.contrib.slim


class Shown(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith(("loss =", "seen", "global step", "Model diverged")):
            print(record.getMessage().split(" (")[0])


tf.get_logger().addHandler(Shown())
tf.get_logger().setLevel(logging.INFO)


def model(count=100):
    x = tf.cast(tf.data.Dataset.range(count).make_one_shot_iterator().get_next(), tf.float32)
    w = tf.get_variable("w", initializer=0.0, use_resource=True)
    step = tf.train.get_or_create_global_step()
    loss = tf.square(w - x)
    tf.summary.scalar("x", x)
    with tf.control_dependencies([loss]):
        train = tf.train.GradientDescentOptimizer(0.25).minimize(loss, global_step=step)
    return x, w, step, loss, train


def written(folder):
    paths = sorted(glob.glob(folder + "/events*"))
    events = [event for path in paths for event in tf.train.summary_iterator(path)]
    return [(e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == "x"]


def saved(folder):
    return sorted(os.path.basename(path) for path in glob.glob(folder + "/*.index"))
"""

PROGRAMS = {
    "monitored": """
        def train(steps):
            with tf.Graph().as_default():
                x, w, step, loss, train_op = model()
                hooks = [
                    tf.train.StopAtStepHook(num_steps=steps),
                    tf.train.NanTensorHook(loss),
                    tf.train.LoggingTensorHook({"loss": loss, "x": x}, every_n_iter=3),
                ]
                with tf.train.MonitoredTrainingSession(
                    "", True, "run", hooks=hooks, save_checkpoint_steps=2, log_step_count_steps=None,
                    save_summaries_steps=None, config=tf.ConfigProto(allow_soft_placement=True),
                ) as sess:
                    print(int(sess.run(step)))  # the hooks take an element here
                    while not sess.should_stop():
                        print(float(sess.run([x, train_op])[0]))
                print(sess.should_stop(), saved("run"))
        train(9)
        train(3)
        """,
    "summaries and the end of the data": """
        x, w, step, loss, train = model(3)
        with tf.train.MonitoredTrainingSession(checkpoint_dir="run") as sess:
            while True:
                sess.run(train)
        print(written("run"), saved("run"))
        """,
    "scaffold": """
        x, w, step, loss, train = model()
        first = tf.assign(w, 7.0)
        numbers = tf.data.Dataset.range(5, 9).make_initializable_iterator()
        number = numbers.get_next()
        saver = tf.train.Saver(max_to_keep=1)
        scaffold = tf.train.Scaffold(
            init_fn=lambda scaffold, sess: sess.run(first), local_init_op=numbers.initializer, saver=saver
        )
        saving = tf.train.CheckpointSaverHook("run", save_steps=1, scaffold=scaffold)
        sess = tf.train.SingularMonitoredSession([saving], scaffold)
        print(float(sess.run(w)), int(sess.run(number)))
        sess.run(train)
        sess.close()
        creator = tf.train.ChiefSessionCreator(checkpoint_dir="run")
        bad = tf.train.NanTensorHook(tf.sqrt(0.5 - x), fail_on_nan_loss=False)
        with tf.train.MonitoredSession(session_creator=creator, hooks=[bad]) as sess:
            while not sess.should_stop():
                print([float(value) for value in sess.run([x, w])], saved("run"))
        """,
    "supervisor": """
        class Model:
            def __init__(self):
                self.graph = tf.Graph()
                with self.graph.as_default():
                    self.x, self.w, self.step, self.loss, self.train = model(4)
                    self.first = tf.assign(self.w, 5.0)

        def train(m):
            def start(sess):
                print("afresh", float(sess.run(m.first)))

            sv = tf.train.Supervisor(
                m.graph, logdir="run", init_fn=start, save_summaries_secs=0, save_model_secs=0
            )
            with sv.managed_session("") as sess:
                while not sv.should_stop():
                    summary, _ = sess.run([sv.summary_op, m.train])
                    sv.summary_computed(sess, summary)
                    sv.saver.save(sess, sv.save_path, global_step=sv.global_step)
            print(sv.coord.should_stop(), saved("run"), sorted(written("run"))[-4:])

        train(Model())
        train(Model())
        """,
    "supervisor's timer": """
        x, w, step, loss, train = model()
        name = tf.strings.join(["run/model.ckpt-", tf.as_string(step)])
        sv = tf.train.Supervisor(
            logdir="run", summary_op=None, save_model_secs=0.2, is_chief=True, ready_for_local_init_op=None
        )
        with sv.prepare_or_wait_for_session() as sess:
            for done in range(4):
                while sess.run(name).decode() != tf.train.latest_checkpoint("run"):
                    time.sleep(0.05)
                if done < 3:
                    sess.run(train)
            sv.Stop()
        print(saved("run"))
        """,
    "a mode that is text": """
        def dropped(mode):
            return tf.layers.dropout(tf.ones([200]), 0.5, training=tf.convert_to_tensor(mode))

        largest = [tf.reduce_max(dropped(mode)) for mode in ("train", False)]
        with tf.train.MonitoredSession() as sess:
            print([float(value) for value in sess.run(largest)])
        """,
    "slim": """
        def train(folder, steps, start):
            with tf.Graph().as_default():
                loss = tf.square(tf.get_variable("w", initializer=0.0, use_resource=True) - 4)
                if start:
                    tf.get_variable("new", initializer=1.0)
                train_op = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.25))
                init_fn = None
                if start:
                    chosen = slim.get_variables_to_restore(exclude=["global_step"])
                    init_fn = slim.assign_from_checkpoint_fn(start, chosen, ignore_missing_vars=True)
                # TF1's timer thread would race the last save for the place of the latest checkpoint.
                print(slim.learning.train(
                    train_op, folder, number_of_steps=steps, init_fn=init_fn, save_interval_secs=0
                ))
            return tf.train.latest_checkpoint(folder)

        print(train("one", 2, None))
        print(train("two", 1, train("one", 3, None)))
        """,
    "slim's evaluation": """
        def score(w):
            x = tf.data.Dataset.range(1, 9).make_one_shot_iterator().get_next()
            values, updates = slim.metrics.aggregate_metric_map(
                {"mean": slim.metrics.streaming_mean(tf.cast(x, tf.float32) * w)}
            )
            tf.summary.scalar("mean", values["mean"])
            return values["mean"], list(updates.values())

        with tf.Graph().as_default():
            tf.get_variable("w", initializer=3.0)
            tf.train.create_global_step()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                path = tf.train.Saver().save(sess, "run/model", write_meta_graph=False)
        with tf.Graph().as_default():
            mean, updates = score(tf.get_variable("w", []))
            print(slim.evaluation.evaluate_once("", path, "once", 2.5, eval_op=updates, final_op=mean))
        with tf.Graph().as_default():
            w = tf.get_variable("other", [])
            mean, updates = score(w)
            print(slim.evaluation.evaluation_loop(
                master="", checkpoint_dir="run", logdir="loop", num_evals=20, eval_op=updates, final_op=mean,
                summary_op=None, variables_to_restore={"w": w}, max_number_of_evaluations=1,
            ))
        events = tf.train.summary_iterator(tf.gfile.Glob("once/events*")[0])
        print([(event.step, value.simple_value) for event in events for value in event.summary.value])
        """,
    "tables, handles and averages": """
        with open("words.txt", "w") as file:
            file.write("a\\nb\\n")
        index = tf.lookup.TextFileIndex
        source = tf.lookup.TextFileInitializer(
            "words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
        )
        words = tf.lookup.StaticVocabularyTable(source, 3)
        pairs = tf.lookup.KeyValueTensorInitializer(tf.constant([0, 1], tf.int64), tf.constant([0.5, 2.0]))
        weights = tf.lookup.StaticHashTable(pairs, -1.0)
        one = tf.data.Dataset.from_tensor_slices({"word": ["a", "b", "zebra"]}).make_one_shot_iterator()
        other = tf.data.Dataset.from_tensor_slices({"word": ["b"]}).make_initializable_iterator()
        handle = tf.placeholder(tf.string, [])
        chosen = tf.data.Iterator.from_string_handle(handle, {"word": tf.string})
        word = words.lookup(chosen.get_next()["word"])
        total = tf.Variable(0.0, name="total")
        add = tf.assign_add(total, weights.lookup(word))
        ema = tf.train.ExponentialMovingAverage(0.5)
        print("made")
        sess = tf.Session()
        update = ema.apply([total])
        sess.run([tf.global_variables_initializer(), tf.tables_initializer(), other.initializer])
        first, second = sess.run([one.string_handle(), other.string_handle()])
        for which in (first, second, first, first):
            print(int(sess.run([word, add], {handle: which})[0]))
            sess.run(update)
            print(float(sess.run(ema.average(total))), sorted(ema.variables_to_restore()))
        """,
}

REFUSED = {
    "with tf.train.MonitoredTrainingSession(master=sys.argv[1]) as sess:": "session-setup",
    "with tf.train.MonitoredTrainingSession(is_chief=len(sys.argv) > 1) as sess:": "session-setup",
    "with tf.train.MonitoredTrainingSession(hooks=sys.hooks) as sess:": "session-setup",
    "with tf.train.MonitoredTrainingSession(**sys.settings) as sess:": "unsupported-argument",
    "with tf.train.MonitoredSession(hooks=[tf.train.LoggingTensorHook(['w'], 1)]) as sess:": "fetches",
    "class Own(tf.train.StopAtStepHook): pass\n"
    "with tf.train.MonitoredSession(hooks=[Own(1)]) as sess:": "unsupported-argument",
    "sv = tf.train.Supervisor()\nsv.loop(1, print)\nwith sv.managed_session() as sess:": "graph-only-call",
    "with tf.train.Supervisor(init_op=None).managed_session() as sess:": "session-setup",
    "with tf.train.Supervisor(ready_op=None).managed_session() as sess:": "unsupported-argument",
    "sess = tf.train.MonitoredSession()\nwith sess:": "session-setup",
    "keys = tf.placeholder(tf.int64)\n"
    "table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, [1]), 0)\n"
    "with tf.Session() as sess:": "variable-creation",
}


@pytest.fixture(autouse=True)
def no_plain_lift(monkeypatch):
    kept = [stage for stage in run.STAGES if stage.__name__ != "lift_graphs"]
    monkeypatch.setattr(run, "STAGES", kept)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_is_native_and_the_same(tmp_path, real_tensorflows, name):
    migration = migrate_program(tmp_path, {"main.py": START + dedent(PROGRAMS[name])})
    assert not migration.leftovers, [(f.cause, f.message) for f in migration.leftovers if f.rule == "store"]
    if fault := fault_of(migration, real_tensorflows):
        pytest.fail(fault, pytrace=False)


@pytest.mark.parametrize("opening", REFUSED)
def test_what_needs_a_session_is_refused(tmp_path, opening):
    program = (
        f"import sys\nimport tensorflow as tf\nw = tf.Variable(1.0)\n{opening}\n    print(sess.run(w))\n"
    )
    findings = migrate_files(tmp_path, {"main.py": program}).findings
    assert REFUSED[opening] in [finding.topic for finding in findings]
