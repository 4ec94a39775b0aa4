import pytest

from tests.sessions.runner import TensorFlows, migrate_program


def test_the_events_writer_of_a_logger_that_holds_its_modules(same_on_both):
    same_on_both("""
        import glob
        import re

        class Logger:
            def __init__(self):
                from tensorflow.core.util import event_pb2
                from tensorflow.python import pywrap_tensorflow
                self.tf, self.event_pb2 = tf, event_pb2
                self.pywrap_tensorflow = pywrap_tensorflow
                self.writer = pywrap_tensorflow.EventsWriter(b"./events")

            def write(self, value):
                summary = self.tf.Summary(value=[self.tf.Summary.Value(tag="loss", simple_value=value)])
                self.writer.WriteEvent(self.event_pb2.Event(step=3, summary=summary))
                self.writer.Flush()

        logger = Logger()
        print(glob.glob("events*"))
        logger.write(0.5)
        (path,) = glob.glob("events*")
        print(re.sub(r"\\d{10}", "TIME", path), logger.writer.FileName()[2:] == path.encode())
        for event in tf.train.summary_iterator(path):
            print(event.file_version, event.step, [(v.tag, v.simple_value) for v in event.summary.value])
        logger.writer.Close()
    """)


def test_variables_go_to_the_lightest_task(same_on_both):
    same_on_both("""
        strategy = tf.contrib.training.GreedyLoadBalancingStrategy(2, tf.contrib.training.byte_size_load_fn)
        with tf.Graph().as_default(), tf.device(tf.train.replica_device_setter(2, ps_strategy=strategy)):
            print([tf.get_variable("v%d" % n, [n]).device for n in (9, 2, 3, 5, 1)])
    """)


MEMORY = """import tensorflow as tf
with tf.device("/gpu:7"):
    peak = tf.contrib.memory_stats.MaxBytesInUse()
with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as sess:
    print(sess.run(peak), peak.dtype.name)
"""
PARALLEL = """import numpy as np
import tensorflow as tf
{}
x = keras.layers.Input((2,))
model = keras.models.Model(x, [keras.layers.Dense(1, name=name)(x) for name in "ab"])
parallel = multi_gpu_model(model, gpus=2)
parallel.compile(keras.optimizers.SGD(lr=0.1), dict(a="mse", b="mae"))
rows = np.ones((4, 2))
before = model.predict(rows)
parallel.fit(rows, dict(a=rows[:, :1], b=rows[:, :1]), verbose=0)
print(np.allclose(before, model.predict(rows)), np.allclose(parallel.predict(rows), model.predict(rows)))
"""


@pytest.fixture(scope="module")
def tensorflows():
    with TensorFlows() as servers:
        yield servers


def test_a_gpu_that_is_not_there_holds_no_memory(tmp_path, tensorflows):
    migrate_program(tmp_path, {"main.py": MEMORY})
    after = tensorflows.run_migrated(tmp_path / "migrated")
    assert (after.error, after.output.split()) == (None, ["0", "int64"])


@pytest.mark.parametrize(
    "imports",
    [
        "import keras\nfrom keras.utils import multi_gpu_model",
        "from tensorflow import keras\nfrom tensorflow.keras.utils import multi_gpu_model\ntf.log",
    ],
    ids=["standalone", "tf.keras"],
)
def test_a_parallel_model_trains_the_one_that_it_wraps(tmp_path, tensorflows, imports):
    migration = migrate_program(tmp_path, {"main.py": PARALLEL.format(imports)})
    after = tensorflows.run_migrated(tmp_path / "migrated")
    assert (after.error, after.output.split()) == (None, ["False", "True"])
    assert {finding.level.name for finding in migration.leftovers} == {"COMPAT", "REVIEW"}
