"""Word lists: reading them, measuring their words, and mending them."""
