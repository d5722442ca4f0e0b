"""Placing a log's trials on a recording's clock."""
