"""Recordings of every format, behind one interface."""
