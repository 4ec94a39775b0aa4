"""The rules of this package."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

QUEUE_PIPELINE = Rule(
    "queue-pipeline",
    "An input producer, its reader and its batch become one tf.data pipeline.",
    "Queue runners need a graph and threads of their own. The code between the read and the batch becomes "
    "a map function, and the defaults that differ are spelled out: a producer shuffles and never ends, and "
    "a batch drops a short last batch. Records are still parsed one by one; the page of dataset-methods says "
    "when parsing after batching is exact, which is faster.",
    before="queue = tf.train.string_input_producer(files, shuffle=False)\n"
    "_, record = tf.TFRecordReader().read(queue)\n"
    "records = tf.train.batch([record], 32)",
    after="dataset = tf.data.TFRecordDataset(files).repeat()\n"
    "dataset = dataset.batch(32, drop_remainder=True).prefetch(tf.data.AUTOTUNE)",
    recipe="Change the line that the finding names and run again, or write the tf.data pipeline by hand.",
)
QUEUE_THREADS = Rule(
    "queue-threads",
    "The Coordinator and start_queue_runners go once a program has no queue left.",
    "A dataset needs no threads to be started or stopped, and ends by raising OutOfRangeError.",
    before="threads = tf.train.start_queue_runners(coord=coord)\nwhile not coord.should_stop():\n    step()",
    after="while True:\n    step()",
)
FED_QUEUE = Rule(
    "fed-queue",
    "A queue that the program feeds through placeholders takes arrays, and is read as a dataset.",
    "The thread that fills it then needs no Session and no placeholders.",
    before="queue = tf.FIFOQueue(8, tf.int32)\nenqueue = queue.enqueue(given)\nnumber = queue.dequeue()\n"
    "sess.run(enqueue, {given: 1})",
    after="queue = fed_queues.FIFOQueue(8, tf.int32)\nenqueue = queue.enqueue\n"
    "number = tf.compat.v1.data.make_one_shot_iterator(queue.dataset()).get_next()\nenqueue([1])",
)
