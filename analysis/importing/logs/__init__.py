"""Other programs' logs, as the events of a session."""
