import numpy as np

TEXT = "the cat sat on the mat. " * 4
ALPHABET = sorted(set(TEXT))


def batches(size, length):
    ids = np.array([ALPHABET.index(character) for character in TEXT]).reshape(size, -1)
    starts = range(0, ids.shape[1] - length, length)
    return [(ids[:, n:n + length], ids[:, n + 1:n + length + 1]) for n in starts]
