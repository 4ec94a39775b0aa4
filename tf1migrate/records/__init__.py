"""Read TFRecord files without TensorFlow, and say what is in them."""
