"""Training a candidate, and promoting it only if it passes the gates. `run.py` is the way in."""
