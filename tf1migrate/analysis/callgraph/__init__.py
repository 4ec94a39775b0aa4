"""Who names what, found with no trace.

`definitions` and `callers` lead from a name to its definition and back. `parts` and `programs` find all that
a program may need of its process, and err towards too much, which is safe for choosing a mode. `regions`,
`links` and `flow` add the conditions, since a verdict must err neither way.
"""
