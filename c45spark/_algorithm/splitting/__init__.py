"""The split rule. Sorted columns and histograms both feed it as lists of entries."""
