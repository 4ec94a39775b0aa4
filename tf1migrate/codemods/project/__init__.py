"""What a whole project needs once its code is rewritten: imports, switches, packages, a newer Python."""
