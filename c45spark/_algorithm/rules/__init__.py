"""C4.5's rule sets: generalise the leaves, select a subset for each class, and order them."""
