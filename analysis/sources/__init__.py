"""All that becomes a Dataset: sessions and tables."""
