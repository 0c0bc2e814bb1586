"""The pyspark.ml surface: params, estimators and models."""
