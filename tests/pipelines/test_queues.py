import ast
import contextlib
import os
import re
import subprocess

import pytest

from tests.migrating import migrate_files
from tests.pipelines.workbench import RULES, files_in, programs_in, write_program
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate

CONVERTED = programs_in("queues.txt")
REFUSED = programs_in("refusals.txt")
PROGRAMS = CONVERTED | REFUSED | programs_in("inputs.txt")
KEEP_THEIR_COORDINATOR = {"request_stop lets the pass finish"}
RUN_EACH = """
import runpy, sys, tensorflow as tf
for folder in sys.argv[1:]:
    sys.path[0] = folder
    with tf.Graph().as_default():
        runpy.run_path(folder + "/main.py", run_name="__main__")
    print("===")
"""


def left_over(findings):
    return [(finding.level, finding.message) for finding in findings if finding.level.is_leftover]


@pytest.mark.parametrize("name", CONVERTED)
def test_a_converted_program_prints_the_same(name, convert, run):
    before, after, findings = convert(CONVERTED[name])
    assert left_over(findings) == []
    text = "".join(after[name] for name in before)
    assert not re.search(r"tf\.\w+Reader", text)
    for word in ("input_producer", "train.batch", "shuffle_batch", "_queue_runner", "QUEUE"):
        assert word not in text
    assert ("Queue" in text) == ("pipelines.dequeued" in text)
    assert ("Coordinator" in text) == (name in KEEP_THEIR_COORDINATOR)
    assert run(after) == run(before) != ""


@pytest.mark.skipif(not os.environ.get("TF1_PYTHON"), reason="TF1_PYTHON is not set")
def test_compat_v1_runs_the_originals_as_tf1_does(data, run, tmp_path):
    programs = [write_program(program) for program in CONVERTED.values()]
    folders = [tmp_path / str(number) for number in range(len(programs))]
    for folder, files in zip(folders, programs, strict=True):
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
    command = [os.environ["TF1_PYTHON"], "-c", RUN_EACH, *map(str, folders)]
    done = subprocess.run(command, cwd=data, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stdout.split("===\n")[:-1] == [run(files) for files in programs]


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_exact_stays_whole_and_names_the_line(name, convert):
    before, after, findings = convert(REFUSED[name])
    assert after == before
    [finding] = findings
    assert finding.level is Level.COMPAT
    assert before["main.py"].split("\n")[finding.cause.line - 1].endswith("# blocks"), finding.message


def test_the_code_between_read_and_batch_moves_with_its_comments(convert):
    _, after, _ = convert("""
        def inputs(files):
            queue = tf.train.string_input_producer(files, shuffle=False)
            reader = tf.TextLineReader()  # one row a line
            _, line = reader.read(queue)
            # two columns
            defaults = [[0], [0]]
            x, y = tf.decode_csv(line, defaults)  # no header

            print("built")
            return tf.train.batch([x, y],  # in order
                                  batch_size=2)

        x, y = inputs(["a.csv"])
    """)
    assert after == write_program("""
        def inputs(files):
            # one row a line
            dataset = tf.data.TextLineDataset(files).repeat()

            print("built")

            def parse_line(line):
                # two columns
                defaults = [[0], [0]]
                x, y = tf.decode_csv(line, defaults)  # no header
                return x, y

            dataset = dataset.map(parse_line).batch(2, drop_remainder=True).prefetch(tf.data.AUTOTUNE)
            # in order
            return dataset

        x, y = inputs(["a.csv"]).make_one_shot_iterator().get_next()
    """)


@pytest.mark.parametrize(
    ("work", "threads", "is_parallel"),
    [
        ("tf.square(n)", 4, True),
        ("n + tf.random_uniform([], 0, 9, tf.int32)", 4, True),
        ("tf.square(n)", 1, False),
        ("tf.py_func(abs, [n], tf.int32)", 4, False),
        ("n + tf.random_uniform([], 0, 9, tf.int32, seed=1)", 4, False),
    ],
)
def test_the_threads_of_a_batch_also_serve_the_helper_that_reads(work, threads, is_parallel, convert):
    _, after, _ = convert(f"""
        def read():
            [n] = tf.train.slice_input_producer([[1, 2]])
            return {work}, n
        square, _ = read()
        tf.train.batch([square], 2, num_threads={threads}, shapes=[()])
    """)
    assert ("num_parallel_calls=tf.data.AUTOTUNE" in after["main.py"]) == is_parallel


def test_an_emptied_try_gives_way_to_its_body(convert):
    _, after, _ = convert(CONVERTED["request_stop ends the loop"])
    assert after["main.py"].endswith(
        "with tf.Session() as sess:\n    while True:\n        value = sess.run(number)\n"
        "        print(value)\n        if value == 3:\n            break\n    # the threads end here\n"
    )


def test_threads_stay_while_any_queue_does(convert):
    _, after, _ = convert(REFUSED["the queue's size is asked for"] + CONVERTED["rows of a matrix"])
    assert "from_tensor_slices" in after["main.py"]
    assert "threads = tf.train.start_queue_runners" in after["main.py"]


def test_a_library_keeps_the_threads_of_queues_out_of_sight(convert):
    before, after, _ = convert("""
        --- training.py
        def train(sess, step):
            threads = tf.train.start_queue_runners(sess)
            sess.run(step)
    """)
    assert after == before


@pytest.mark.parametrize(
    ("fetches", "stays"),
    [
        ("number", False),
        ('"loss:0"', True),
        ('tf.get_collection("loss")', True),
        ("tf.summary.merge_all()", True),
    ],
)
def test_threads_stay_only_if_an_imported_graph_may_be_run(fetches, stays, convert):
    _, after, findings = convert(f"""
        [number] = tf.train.slice_input_producer([[1, 2]])
        tf.summary.scalar("one", tf.constant(1))
        with tf.Session() as sess:
            tf.train.import_meta_graph("model.meta").restore(sess, "model")
            tf.train.start_queue_runners(sess)
            print(sess.run({fetches}))
    """)
    assert ("start_queue_runners" in after["main.py"]) == stays
    assert [level for level, _ in left_over(findings)] == [Level.COMPAT] * stays


def test_a_runner_that_is_handed_on_is_refused_without_a_trace(convert, monkeypatch):
    monkeypatch.delattr("tf1migrate.codemods.data.streams.traces.run_program")
    before, after, findings = convert("""
        def statistics(values):
            queue = tf.FIFOQueue(1, [tf.float32])
            runner = tf.train.QueueRunner(queue, [queue.enqueue([values])])
            return queue.dequeue(), runner
    """)
    assert after == before
    assert [level for level, _ in left_over(findings)] == [Level.COMPAT]


def test_an_epoch_counter_that_was_never_initialised_is_a_repair(convert):
    _, _, findings = convert("""
        [number] = tf.train.slice_input_producer([[1, 2]], num_epochs=1)
        with tf.Session() as sess:
            tf.train.start_queue_runners(sess)
            print(sess.run(number))
    """)
    assert max(finding.level for finding in findings) is Level.REPAIRED


def test_a_summary_of_one_example_is_commented_out_for_review(convert, run):
    before, after, findings = convert("""
        def prepare(number):
            tf.summary.scalar("number", number)
            return number + 1

        [number] = tf.train.slice_input_producer([[1, 2]], 1, False)
        print(fetch(tf.train.batch([prepare(number)], 2)))
    """)
    assert '    # tf.summary.scalar("number", number)\n' in after["main.py"]
    assert [level for level, _ in left_over(findings)] == [Level.REVIEW]
    assert run(after) == run(before)


def test_a_summary_that_other_callers_need_stays(convert, run):
    before, after, findings = convert("""
        def prepare(number):
            tf.summary.scalar("number", number)
            return number + 1

        [number] = tf.train.slice_input_producer([[1, 2]], 1, False)
        print(fetch([tf.train.batch([prepare(number)], 2), prepare(tf.constant(5))]))
        print(sum("number" in summary.name for summary in tf.get_collection("summaries")))
    """)
    assert [level for level, _ in left_over(findings)] == [Level.REVIEW]
    assert run(after) == run(before).replace("\n2\n", "\n1\n")


def test_a_reading_helper_with_no_caller_is_converted_for_review(convert):
    _, after, findings = convert("""
        --- reading.py
        def read(queue):
            _, line = tf.TextLineReader().read(queue)
            return tf.strings.length(line)
    """)
    assert "tf.data.TextLineDataset(queue)" in after["reading.py"]
    assert [level for level, _ in left_over(findings)] == [Level.REVIEW, Level.REVIEW]


def test_a_slim_dataset_from_out_of_sight_gets_its_reader_when_it_runs(convert):
    _, after, findings = convert("""
        --- providing.py
        def inputs(dataset):
            provider = tf.contrib.slim.dataset_data_provider.DatasetDataProvider(dataset)
            return tf.train.batch(provider.get(["image", "label"]), 2)
    """)
    assert "readers.like(dataset.reader).records" in after["providing.py"]
    assert any("chosen when the program runs" in message for _, message in left_over(findings))


def test_a_batching_helper_with_no_caller_takes_a_dataset_for_review(convert, run):
    library = """
        --- batching.py
        def batches(size, number, square):
            return tf.train.batch([number, square], size)
    """
    before, after, findings = convert(library)
    assert [level for level, _ in left_over(findings)][0] is Level.REVIEW
    old = "print(fetch(batching.batches(2, *tf.train.slice_input_producer([[2, 3], [4, 9]], 1, False))))"
    new = "pairs = tf.data.Dataset.from_tensor_slices(([2, 3], [4, 9]))\n"
    new += "print(fetch(list(batching.batches(2, pairs).make_one_shot_iterator().get_next())))"
    assert run(after | write_program(f"import batching\n{new}")) == run(
        before | write_program(f"import batching\n{old}")
    )


def test_an_initializer_that_no_caller_in_sight_runs_joins_those_of_the_tables(convert, run):
    before, after, findings = convert("""
        --- counting.py
        def steps(limit):
            with tf.control_dependencies([tf.assert_positive(limit)]):
                limit = tf.identity(limit)
            return tf.train.range_input_producer(limit, shuffle=False).dequeue()
    """)
    assert "input_producer" not in after["counting.py"]
    assert [level for level, _ in left_over(findings)] == [Level.REVIEW]
    caller = write_program("import counting\nprint(fetch(counting.steps(tf.constant(3)), 4))")
    assert run(after | caller) == run(before | caller) == "[0, 1, 2, 0]\n"


def test_a_caller_that_may_not_be_written_keeps_the_pipeline(tmp_path):
    files = write_program("""
        import reading
        fetch(tf.train.batch([reading.read()], 2))
        --- reading.py
        def read():
            return tf.train.slice_input_producer([[1, 2]])[0]
    """)
    migrate_files(tmp_path, files, select=frozenset({"queue-threads"}))
    result = migrate([tmp_path / "reading.py"], Options(select=RULES))
    [finding] = [finding for finding in result.findings if finding.rule in RULES]
    assert (finding.level, finding.cause.path.name) == (Level.COMPAT, "main.py")


@pytest.mark.parametrize(
    "change", [lambda text: text.replace("    ", "\t"), lambda text: text.replace("\n", "\r\n"), str.rstrip]
)
def test_files_as_users_save_them(change, run, tmp_path):
    before = write_program(CONVERTED["a record object, across files"])
    for name, text in before.items():
        (tmp_path / name).write_bytes(change(text).encode())
    migrate_files(tmp_path, {}, select=RULES)
    after = files_in(tmp_path)
    assert "Reader" not in after["reading.py"]
    assert run(after) == run(before)


def joined_wherever_possible(text):
    lines, tree = text.split("\n"), ast.dump(ast.parse(text))
    for index in reversed(range(len(lines) - 1)):
        joint = " " if lines[index].endswith(":") else "; "
        joined = [*lines[:index], lines[index] + joint + lines[index + 1].lstrip(), *lines[index + 2 :]]
        with contextlib.suppress(SyntaxError):
            lines = joined if ast.dump(ast.parse("\n".join(joined))) == tree else lines
    return "\n".join(lines)


@pytest.mark.parametrize("name", PROGRAMS)
def test_statements_that_share_lines_are_migrated_the_same(name, tmp_path):
    files, results = write_program(PROGRAMS[name]), []
    for number, change in enumerate((str, joined_wherever_possible)):
        folder = tmp_path / str(number)
        migrate_files(folder, {path: change(text) for path, text in files.items()}, select=RULES)
        results.append({path: ast.unparse(ast.parse((folder / path).read_text())) for path in files})
    assert results[1] == results[0]


def test_only_the_lines_of_the_pipeline_are_broken(convert):
    _, after, _ = convert("""
        a = 1; b = 2
        if a: [number] = tf.train.slice_input_producer([[1, 2]], 1, False); print(number);  # shown
    """)
    assert after == write_program("""
        a = 1; b = 2
        if a:
            dataset = tf.data.Dataset.from_tensor_slices(([1, 2],)).repeat(1)
            [number] = dataset.make_one_shot_iterator().get_next()
            print(number)  # shown
    """)


def test_a_prefetch_queue_stays_if_another_caller_would_lose_a_summary(convert):
    before, after, findings = convert("""
        def inputs():
            numbers = tf.data.Dataset.range(4).batch(2).make_one_shot_iterator().get_next()
            tf.summary.histogram("numbers", numbers)  # blocks
            return numbers

        def train():
            return tf.contrib.slim.prefetch_queue.prefetch_queue([inputs()]).dequeue()

        fetch([train(), inputs(), tf.summary.scalar("one", 1)])
    """)
    [finding] = findings
    assert after == before and before["main.py"].split("\n")[finding.cause.line - 1].endswith("# blocks")


def test_clones_that_a_library_makes_share_a_prefetch_queue(convert):
    _, after, findings = convert("""
        from deployment import model_deploy

        def clone(batches):
            return batches.dequeue() * 2

        numbers = tf.train.batch([tf.train.range_input_producer(4).dequeue()], 2)
        batches = tf.contrib.slim.prefetch_queue.prefetch_queue([numbers])
        model_deploy.create_clones(model_deploy.DeploymentConfig(2), clone, [batches])
    """)
    assert left_over(findings) == []
    assert "return batches.get_next() * 2" in after["main.py"] and "prefetch_queue" not in after["main.py"]


SHARING = """
    [n] = tf.train.slice_input_producer([[1, 2]])
    batches = [tf.train.batch([n], 1), tf.train.batch([n], 1)]
    with tf.Session() as sess:
        {}
"""


@pytest.mark.parametrize(
    ("use", "is_converted"),
    [
        ("print(sess.run(tf.constant(1)))", True),
        ("import other; other.start(sess); sess.run(batches)", False),
    ],
)
def test_an_initializer_needs_no_place_in_a_program_that_cannot_start_its_queues(use, is_converted, convert):
    before, after, _ = convert(SHARING.format(use))
    assert (after != before) == is_converted


def test_each_test_method_initialises_the_iterators_of_its_own_graph(convert):
    method = """
            def test_{}(self):
                batches = inputs()
                with self.test_session() as sess, tf.contrib.slim.queues.QueueRunners(sess):
                    sess.run(batches)
    """
    _, after, findings = convert(f"""
        def inputs():
            [n] = tf.train.slice_input_producer([[1, 2]])
            return tf.train.batch([n], 1), tf.train.batch([n], 1)

        class InputTest(tf.test.TestCase):{method.format("a")}{method.format("b")}
    """)
    assert left_over(findings) == []
    assert len(re.findall(r"as sess:\n +sess.run\(.*iterator_initializers", after["main.py"])) == 2


@pytest.mark.parametrize(
    ("module", "stays"), [("moving_averages", False), ("input", True), ("queue_runner_impl", True)]
)
def test_only_private_modules_that_have_queues_keep_the_threads(module, stays, convert):
    _, after, _ = convert(f"""
        from tensorflow.python.training import {module}
        print({module}, fetch(tf.train.range_input_producer(2).dequeue()))
    """)
    assert ("start_queue_runners" in after["main.py"]) == stays


def test_a_namesake_is_not_a_caller(convert):
    _, after, findings = convert("""
        import new, old
        fetch(new.read(tf.train.string_input_producer(["a.csv"])))
        --- new.py
        def read(files):
            return tf.TextLineReader().read(files)[1]
        --- old.py
        def read(files):
            return tf.TextLineReader().read(files)[1]
    """)
    assert "TextLineDataset" in after["old.py"]
    assert {level for level, _ in left_over(findings)} == {Level.REVIEW}


def test_an_initializer_needs_no_place_in_a_program_that_takes_another_branch(convert):
    _, after, findings = convert("""
        import inputs, viewer
        with tf.Session() as sess:
            viewer.show(sess, sess.run(inputs.build("inference")))
        --- inputs.py
        def build(mode):
            if mode == "inference":
                batches = tf.zeros([2])
            else:
                [n] = tf.train.slice_input_producer([[1, 2]])
                batches = tf.train.batch([n], 1) + tf.train.batch([n], 1)
            return batches
    """)
    assert left_over(findings) == [] and "input_producer" not in after["inputs.py"]


def test_a_reader_that_only_an_uncalled_function_could_be_given_is_for_review(convert):
    _, after, findings = convert("""
        class Source:
            def reader(self):
                return tf.TextLineReader()

        def batch(source):
            _, line = source.reader().read(tf.train.string_input_producer(["a.csv"]))
            return tf.train.batch([tf.identity(line)], 2), 2

        def unused(source):
            return batch(source)

        fetch(batch(Source())[0])
    """)
    [(level, message)] = left_over(findings)
    assert level is Level.REVIEW and "tf1_support.readers" in message
    assert "readers.TextLineReader()" in after["main.py"]
