"""Small TF1 programs, the data that they read, and the lines that they all begin with."""

import gzip
import re
from pathlib import Path
from textwrap import dedent

RULES = frozenset({"queue-pipeline", "queue-threads", "input-function", "fed-queue"})
_IMPORT = "import tensorflow as tf\n"
_SHOW = """

def plain(value):
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value)}
    if isinstance(value, (list, tuple)):
        return [type(value).__name__.replace("Value", ""), *map(plain, value)]
    return value.tolist() if hasattr(value, "tolist") else value


def fetch(tensors, runs=50):
    found = []
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        sess.run(tf.tables_initializer())
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess=sess, coord=coord)
        try:
            for _ in range(runs):
                found.append(plain(sess.run(tensors)))
        except tf.errors.OutOfRangeError:
            pass
        finally:
            coord.request_stop()
            coord.join(threads)
    return found


"""


def programs_in(name):
    """A file of programs, each under `=== its name`. `--- other.py` starts another file of a program."""
    parts = re.split(r"^=== (.+)\n", (Path(__file__).parent / name).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def write_program(program):
    main, *rest = re.split(r"^--- (.+)\n", dedent(program).lstrip("\n"), flags=re.MULTILINE)
    files = {name: f"{_IMPORT}\n{text.rstrip()}\n" for name, text in zip(rest[::2], rest[1::2], strict=True)}
    start = _IMPORT + (_SHOW if re.search(r"\bfetch\(", main) else "\n")
    return files | ({"main.py": f"{start}{main.rstrip()}\n"} if main.strip() else {})


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.py")}


def write_data(folder):
    import tensorflow as tf

    (folder / "a.csv").write_text("1,10\n2,20\n3,30\n")
    (folder / "b.csv").write_text("4,40\n5,50\n")
    (folder / "words.txt").write_text("a b\nc\nb c a\na\n")
    (folder / "fixed.bin").write_bytes(bytes([99, *range(12), 98]))
    (folder / "partial.bin").write_bytes(bytes(range(11)))
    (folder / "partial.bin.gz").write_bytes(gzip.compress(bytes(range(11))))
    for name, options in (("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP")):
        with tf.io.TFRecordWriter(str(folder / name), options) as writer:
            for number in range(5):
                example = tf.train.Example()
                example.features.feature["id"].int64_list.value.append(number)
                example.features.feature["tags"].int64_list.value.extend(range(1, 2 + number % 3))
                writer.write(example.SerializeToString())
    return folder
