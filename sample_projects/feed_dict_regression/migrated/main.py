import os

import tensorflow as tf

import data
from model import RidgeRegression


def save_as_latest(checkpoint, path):
    """Save under exactly this name, where `latest_checkpoint` finds it."""
    folder, name = os.path.split(checkpoint.write(path))
    with tf.io.gfile.GFile(os.path.join(folder, "checkpoint"), "w") as state:
        state.write(f'model_checkpoint_path: "{name}"')
    return path


CHECKPOINT_DIR = "checkpoints"


def main():
    features, prices = data.load("houses.csv")
    model = RidgeRegression(n_features=2)
    os.makedirs(CHECKPOINT_DIR, exist_ok=True)

    for epoch in range(12):
        for x, y in data.batches(features, prices, size=4):
            loss = model.train_step(x, y)
        if epoch % 3 == 0:
            print("epoch {}: loss {:.3f}".format(epoch, loss))
    save_as_latest(model.saver, os.path.join(CHECKPOINT_DIR, "ridge"))

    # A new session starts from the checkpoint alone.
    model.saver.restore(tf.train.latest_checkpoint(CHECKPOINT_DIR)).expect_partial().assert_nontrivial_match()
    for predicted, actual in zip(model.predict(features[:3]), prices):
        print("predicted {:.2f}, actual {:.2f}".format(predicted[0], actual[0]))


if __name__ == "__main__":
    main()
