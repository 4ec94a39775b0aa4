import tensorflow as tf
from tf1_support import iterators, steps

import input_data
import model
from make_tfrecords import create_record

BATCH_SIZE = 5
N_CLASSES = 3


def run_training():
    def build_model():
        images, labels = iterators.one_shot(input_data.read_and_decode("train.tfrecords", BATCH_SIZE, num_epochs=6)).get_next()
        logits = model.inference(images, N_CLASSES)
        loss = model.losses(logits, labels)
        train_op = model.training(loss, learning_rate=0.5)
        return loss, train_op

    loss, train_op = steps.define(build_model)

    step = 0
    try:
        while True:
            _, loss_value = steps.together([train_op, loss])()
            if step % 3 == 0:
                print("Step %d, train loss = %.3f" % (step, loss_value))
            step += 1
    except tf.errors.OutOfRangeError:
        print("Done training after %d steps" % step)


if __name__ == "__main__":
    create_record("train.tfrecords")
    run_training()
