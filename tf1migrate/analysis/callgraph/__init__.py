"""Which definitions a program can reach, and what each needs of its process."""
