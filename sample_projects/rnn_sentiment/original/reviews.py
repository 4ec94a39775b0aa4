"""Reviews as SequenceExamples of word ids."""
import tensorflow as tf

VOCAB_SIZE = 8
REVIEWS = [([1, 2, 3], 1), ([4, 5], 0), ([2, 2, 1, 3], 1), ([6, 4, 7, 5, 5], 0), ([3], 1), ([7, 6], 0)]


def write(path):
    with tf.python_io.TFRecordWriter(path) as writer:
        for words, label in REVIEWS:
            example = tf.train.SequenceExample()
            example.context.feature["label"].int64_list.value.append(label)
            for word in words:
                example.feature_lists.feature_list["words"].feature.add().int64_list.value.append(word)
            writer.write(example.SerializeToString())


def parse(record):
    context, sequence = tf.parse_single_sequence_example(
        record,
        context_features={"label": tf.FixedLenFeature([], tf.int64)},
        sequence_features={"words": tf.FixedLenSequenceFeature([], tf.int64)})
    return sequence["words"], tf.size(sequence["words"]), context["label"]


def batches(path, batch_size):
    dataset = tf.data.TFRecordDataset(path).map(parse).repeat()
    dataset = dataset.apply(tf.contrib.data.padded_batch_and_drop_remainder(batch_size, ([None], [], [])))
    return dataset.make_one_shot_iterator().get_next()
