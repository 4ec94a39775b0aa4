"""An input function returns its dataset, and its callers make the iterator."""
