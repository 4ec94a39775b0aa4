"""Mend what the libraries that come with a new TensorFlow have removed."""
