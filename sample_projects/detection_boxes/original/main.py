"""Prints ground-truth statistics, for choosing anchor sizes."""
import tensorflow as tf

from detector import box_ops, pipeline, records


def main():
    records.convert('annotations.json', 'train.record')
    batch = pipeline.build('train.record', batch_size=2)
    num_boxes = tf.count_nonzero(batch['labels'] >= 0, axis=1)
    largest = tf.reduce_max(box_ops.area(batch['boxes']), axis=1)

    with tf.Session() as sess:
        try:
            while True:
                values, counts, areas = sess.run([batch, num_boxes, largest])
                print('boxes', values['boxes'].shape, 'labels', values['labels'].tolist())
                for name, count, area in zip(values['filename'], counts, areas):
                    print('  {}: {} boxes, largest {:.3f}'.format(name.decode(), count, area))
        except tf.errors.OutOfRangeError:
            pass


if __name__ == '__main__':
    main()
