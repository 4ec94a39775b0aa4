"""TensorFlow's semantics: what each call adds to the symbolic graph."""
