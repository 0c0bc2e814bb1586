"""Growing: exactly from sorted columns, or a level at a time from histograms."""
