"""Microworlds: their logic, and the situation space that is sampled from them."""
