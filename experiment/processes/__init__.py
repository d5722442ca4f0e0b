"""The presenter's helper processes: their supervisor, and the recorder."""
