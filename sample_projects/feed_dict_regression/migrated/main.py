import os

import tensorflow as tf

import data
from model import RidgeRegression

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
    model.saver.save(os.path.join(CHECKPOINT_DIR, "ridge"))

    # A new session starts from the checkpoint alone.
    model.saver.restore(tf.train.latest_checkpoint(CHECKPOINT_DIR))
    for predicted, actual in zip(model.predict(features[:3]), prices):
        print("predicted {:.2f}, actual {:.2f}".format(predicted[0], actual[0]))


if __name__ == "__main__":
    main()
