"""Rewrite each use of the TF1 API where it stands. One module per family of symbols."""
