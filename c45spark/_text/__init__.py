"""Numbers and dates in text. A file's cells and a table's text columns are read by this one code.

The `findings` on all of a column's texts decide its form, and its `notation` then reads any text.
"""
