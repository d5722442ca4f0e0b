"""Attaching recordings to sessions, and making sessions from other programs' logs."""
