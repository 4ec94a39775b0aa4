"""The only code that makes Python source: libcst parses the statements that change, and edits them."""
