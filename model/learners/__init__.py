"""Learners, which turn a stream of words into regressors."""
