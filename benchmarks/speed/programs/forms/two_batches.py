import tensorflow as tf

files = tf.train.string_input_producer(["data.tfrecord"], num_epochs=5)
_, record = tf.TFRecordReader().read(files)
x = tf.parse_single_example(record, {"x": tf.FixedLenFeature([16], tf.float32)})["x"]
plain = tf.train.batch([x], 100, capacity=400, allow_smaller_final_batch=True)
mixed = tf.train.shuffle_batch([x], 100, 400, min_after_dequeue=100, allow_smaller_final_batch=True)
sums = [tf.reduce_sum(plain), tf.reduce_sum(mixed)]

total = 0.0
with tf.Session() as sess:
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    while sums:
        for batch_sum in list(sums):
            try:
                total += float(sess.run(batch_sum))
            except tf.errors.OutOfRangeError:
                sums.remove(batch_sum)
    coord.request_stop()
    coord.join(threads)
print(total)
