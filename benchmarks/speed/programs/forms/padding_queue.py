import tensorflow as tf

files = tf.train.string_input_producer(["data.tfrecord"], num_epochs=5)
_, record = tf.TFRecordReader().read(files)
x = tf.parse_single_example(record, {"x": tf.VarLenFeature(tf.float32)})["x"].values
queue = tf.PaddingFIFOQueue(400, [tf.float32], shapes=[(None,)])
tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue([x]) for _ in range(2)]))
batch_sum = tf.reduce_sum(queue.dequeue_many(100))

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
