"""Scoring rows with a fitted model. Nothing here imports Spark.

`scorer.py` is the way in, and `outputs.py` describes the columns that scoring adds to a table.
"""
