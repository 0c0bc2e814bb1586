"""Measuring models on a table. Nothing here imports Spark.

`one_pass.py` reads the rows once, for any number of accumulators. The other files hold those.
"""
