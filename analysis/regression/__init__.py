"""Regression ERPs: a model at every channel and time, with or without overlap. docs/regression.md has the method."""
