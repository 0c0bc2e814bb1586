"""A fitted model as people read it: text, tables, pictures and pages. It imports no Spark."""
