import tensorflow as tf

files = tf.train.string_input_producer(["data.tfrecord"])
_, record = tf.TFRecordReader().read(files)
x = tf.parse_single_example(record, {"x": tf.FixedLenFeature([16], tf.float32)})["x"]
sizes = []
for _ in range(2):
    batch = tf.train.shuffle_batch([x], 100, capacity=1000, min_after_dequeue=500)
    sizes.append(tf.reduce_sum(tf.to_int32(batch >= 0)))
size = tf.add_n(sizes)

with tf.Session() as sess:
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    total = 0
    for _ in range(100):
        total += int(sess.run(size))
    coord.request_stop()
    coord.join(threads)
print(total)
