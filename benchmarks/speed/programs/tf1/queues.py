import tensorflow as tf

files = tf.train.string_input_producer(["data.tfrecord"], num_epochs=5)
_, record = tf.TFRecordReader().read(files)
spec = {"x": tf.FixedLenFeature([16], tf.float32), "label": tf.FixedLenFeature([], tf.int64)}
features = tf.parse_single_example(record, spec)
x, labels = tf.train.shuffle_batch(
    [features["x"], features["label"]], batch_size=100, capacity=2000, min_after_dequeue=1000, num_threads=2
)

total = 0.0
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    try:
        while not coord.should_stop():
            x_batch, label_batch = sess.run([x, labels])
            total += float(x_batch.sum() + label_batch.sum())
    except tf.errors.OutOfRangeError:
        pass
    finally:
        coord.request_stop()
    coord.join(threads)
print(total)
