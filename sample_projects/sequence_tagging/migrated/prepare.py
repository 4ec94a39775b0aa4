"""Convert word/TAG text files to TFRecords."""
import tensorflow as tf

TAGS = ["O", "PER", "LOC"]
UNKNOWN = 1  # 0 is padding


def read_sentences(path):
    with tf.io.gfile.GFile(path) as lines:
        return [[token.split("/") for token in line.split()] for line in lines]


def build_vocabulary(sentences):
    words = sorted({word for sentence in sentences for word, _ in sentence})
    return {word: index for index, word in enumerate(words, start=2)}


def int64_feature(values):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def write_records(sentences, vocabulary, path):
    with tf.io.TFRecordWriter(path) as writer:
        for sentence in sentences:
            example = tf.train.Example(features=tf.train.Features(feature={
                "words": int64_feature([vocabulary.get(word, UNKNOWN) for word, _ in sentence]),
                "tags": int64_feature([TAGS.index(tag) for _, tag in sentence]),
            }))
            writer.write(example.SerializeToString())
