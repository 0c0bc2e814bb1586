"""What a text file's cells hold: the forms of values, and a pass that counts them."""
