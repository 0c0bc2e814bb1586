"""Scoring rows with a fitted model, and measuring how it did. Nothing here imports Spark.

`scorer.py` is the way in. `outputs.py` describes the columns that scoring adds to a table, and
`measuring.py` has the one pass behind every metric.
"""
