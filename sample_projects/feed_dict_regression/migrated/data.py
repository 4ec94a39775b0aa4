import numpy as np


def load(path):
    """Standardised features, and prices in hundreds."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    features, prices = table[:, :2], table[:, 2:]
    return (features - features.mean(axis=0)) / features.std(axis=0), prices / 100


def batches(features, prices, size):
    for start in range(0, len(features), size):
        yield features[start:start + size], prices[start:start + size]
