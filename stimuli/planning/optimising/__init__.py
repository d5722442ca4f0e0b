"""Searches for plans that answer one question better, and the information by which they are judged."""
