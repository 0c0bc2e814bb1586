"""A fitted model and the columns that it reads. Nothing here imports Spark."""
