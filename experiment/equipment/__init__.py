"""The lab's equipment: opening it, and checking it before a session."""
