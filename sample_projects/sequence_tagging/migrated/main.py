"""A baseline tagger: give each word the tag that it had most often in training."""
import numpy as np

import prepare
from inputs import input_fn


def train(vocabulary_size):
    counts = np.zeros((vocabulary_size, len(prepare.TAGS)), dtype=np.int64)
    batches = input_fn("train.tfrecord", batch_size=4, epochs=2, shuffle=True).as_numpy_iterator()
    for words, tags in batches:
        real = tags >= 0
        np.add.at(counts, (words[real], tags[real]), 1)
    print("tag counts:", dict(zip(prepare.TAGS, counts.sum(axis=0).tolist())))
    return counts.argmax(axis=1)


def evaluate(best_tag):
    batches = input_fn("dev.tfrecord", batch_size=2).as_numpy_iterator()
    for step in range(2):
        words, tags = next(batches)
        correct = (best_tag[words] == tags).sum()
        print("batch", step, "words", words.tolist(), "tags", tags.tolist())
        print("  %d of %d correct" % (correct, (tags >= 0).sum()))


def main():
    sentences = prepare.read_sentences("data/train.txt")
    vocabulary = prepare.build_vocabulary(sentences)
    prepare.write_records(sentences, vocabulary, "train.tfrecord")
    prepare.write_records(prepare.read_sentences("data/dev.txt"), vocabulary, "dev.tfrecord")
    evaluate(train(len(vocabulary) + 2))


if __name__ == "__main__":
    main()
