"""The TF1 catalogue: for each symbol, its signature, its kind and its TF2 form."""
