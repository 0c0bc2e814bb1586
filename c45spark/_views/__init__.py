"""A fitted model as text, tables, pictures, JSON and SQL. Nothing here imports Spark."""
