"""Tables in files.

An engine only turns bytes into batches of text cells. A format then says which cells are data, a
survey of all cells chooses each column's type, and `typed` converts them. All of that is written
once, so both engines read a file alike.
"""
