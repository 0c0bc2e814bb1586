"""Trees and rules on NumPy arrays. Nothing here imports pyspark."""
