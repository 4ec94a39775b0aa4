"""The two ways in which a batch goes wrong."""


class BatchError(Exception):
    """The batch as a whole cannot run."""


class RepositoryError(Exception):
    """One repository failed. The message is the reason in its row, and the rest go on."""
