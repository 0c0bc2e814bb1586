"""Ways to cut a grown tree back."""
