"""Write the code that stays where it is."""
