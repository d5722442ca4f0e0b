"""BIDS datasets, read and written."""
