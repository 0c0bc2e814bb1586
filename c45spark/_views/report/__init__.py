"""One page for a reviewer: the model, and how it does on a table. It works offline."""
