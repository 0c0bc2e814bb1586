"""A model in the terms of other programs. Each export reads only the model's description."""
