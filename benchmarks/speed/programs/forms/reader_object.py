import tensorflow as tf


def read(reader, files):
    _, record = reader.read(files)
    return tf.parse_single_example(record, {"x": tf.FixedLenFeature([16], tf.float32)})["x"]


x = read(tf.TFRecordReader(), tf.train.string_input_producer(["data.tfrecord"], num_epochs=5))
batch_sum = tf.reduce_sum(tf.train.batch([x], 100, num_threads=2, capacity=400))

total = 0.0
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    try:
        while not coord.should_stop():
            total += float(sess.run(batch_sum))
    except tf.errors.OutOfRangeError:
        pass
    finally:
        coord.request_stop()
    coord.join(threads)
print(total)
