"""Reviews as SequenceExamples of word ids."""
import tensorflow as tf

VOCAB_SIZE = 8
REVIEWS = [([1, 2, 3], 1), ([4, 5], 0), ([2, 2, 1, 3], 1), ([6, 4, 7, 5, 5], 0), ([3], 1), ([7, 6], 0)]


def write(path):
    with tf.io.TFRecordWriter(path) as writer:
        for words, label in REVIEWS:
            example = tf.train.SequenceExample()
            example.context.feature["label"].int64_list.value.append(label)
            for word in words:
                example.feature_lists.feature_list["words"].feature.add().int64_list.value.append(word)
            writer.write(example.SerializeToString())


def parse(record):
    context, sequence = tf.io.parse_single_sequence_example(
        record,
        context_features={"label": tf.io.FixedLenFeature([], tf.int64)},
        sequence_features={"words": tf.io.FixedLenSequenceFeature([], tf.int64)})
    return sequence["words"], tf.size(sequence["words"]), context["label"]


def batches(path, batch_size):
    dataset = tf.data.TFRecordDataset(path).map(parse).repeat()
    dataset = dataset.padded_batch(batch_size, ([None], [], []), drop_remainder=True)
    return dataset
