import tensorflow as tf

import input_data
import model
from make_tfrecords import create_record

BATCH_SIZE = 5
N_CLASSES = 3


def run_training():
    batches = input_data.read_and_decode("train.tfrecords", BATCH_SIZE, num_epochs=6)
    inference_layer = model.inference(N_CLASSES)
    trainer = model.training(learning_rate=0.5)

    @tf.function
    def train_op(images, labels):
        with tf.GradientTape() as tape:
            logits = inference_layer(images)
            loss = model.losses(logits, labels)
        trainer(loss, tape)
        return loss

    step = 0
    for images, labels in batches:
        loss_value = train_op(images, labels).numpy()
        if step % 3 == 0:
            print("Step %d, train loss = %.3f" % (step, loss_value))
        step += 1
    print("Done training after %d steps" % step)


if __name__ == "__main__":
    create_record("train.tfrecords")
    run_training()
