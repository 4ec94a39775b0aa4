import tensorflow as tf

files = tf.train.string_input_producer(["data.tfrecord"], num_epochs=5)
_, record = tf.TFRecordReader().read(files)
spec = {"x": tf.VarLenFeature(tf.float32), "label": tf.VarLenFeature(tf.int64)}
features = tf.parse_single_example(record, spec)
x = tf.sparse_tensor_to_dense(features["x"])
xs, labels = tf.train.batch([x, features["label"]], 100, num_threads=2, capacity=400, dynamic_pad=True)
batch_sum = tf.reduce_sum(xs) + tf.to_float(tf.reduce_sum(labels.values))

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
