"""Microlanguages, and the recurrent network that learns to understand them."""
