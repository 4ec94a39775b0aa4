"""Prints ground-truth statistics, for choosing anchor sizes."""
import tensorflow as tf

from detector import box_ops, pipeline, records


def main():
    records.convert('annotations.json', 'train.record')
    batches = pipeline.build('train.record', batch_size=2)

    for batch in batches:
        num_boxes = tf.math.count_nonzero(batch['labels'] >= 0, axis=1)
        largest = tf.reduce_max(box_ops.area(batch['boxes']), axis=1)
        values, counts, areas = (
            tf.nest.map_structure(lambda t: t.numpy(), {'filename': batch['filename'], 'boxes': batch['boxes'], 'labels': batch['labels']}),
            num_boxes.numpy(),
            largest.numpy())
        print('boxes', values['boxes'].shape, 'labels', values['labels'].tolist())
        for name, count, area in zip(values['filename'], counts, areas):
            print('  {}: {} boxes, largest {:.3f}'.format(name.decode(), count, area))


if __name__ == '__main__':
    main()
