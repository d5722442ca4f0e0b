"""Simulated participants, amplifiers and whole sessions."""
