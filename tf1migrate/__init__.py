"""Move TensorFlow 1 code to native TensorFlow 2.

The names in `__all__`, and `libcst_command.MigrateCommand`, are public. All else may change.
"""

from tf1migrate.api import File, Finding, Migration, migrate, migrate_source

__version__ = "0.1.0"
__all__ = ["File", "Finding", "Migration", "__version__", "migrate", "migrate_source"]
