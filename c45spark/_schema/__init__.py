"""A table's columns as a model knows them: their kinds, their values and their clocks."""
