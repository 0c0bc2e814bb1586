"""Training a candidate, and promoting it only if it passes the gates."""
