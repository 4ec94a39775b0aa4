import tensorflow as tf

import input_data
import model
from make_tfrecords import create_record

BATCH_SIZE = 5
N_CLASSES = 3


def run_training():
    images, labels = input_data.read_and_decode("train.tfrecords", BATCH_SIZE, num_epochs=6)
    logits = model.inference(images, N_CLASSES)
    loss = model.losses(logits, labels)
    train_op = model.training(loss, learning_rate=0.5)

    with tf.Session() as sess:
        sess.run(tf.group(tf.global_variables_initializer(), tf.local_variables_initializer()))
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess=sess, coord=coord)
        step = 0
        try:
            while not coord.should_stop():
                _, loss_value = sess.run([train_op, loss])
                if step % 3 == 0:
                    print("Step %d, train loss = %.3f" % (step, loss_value))
                step += 1
        except tf.errors.OutOfRangeError:
            print("Done training after %d steps" % step)
        finally:
            coord.request_stop()
        coord.join(threads)


if __name__ == "__main__":
    create_record("train.tfrecords")
    run_training()
