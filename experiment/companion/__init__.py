"""The process that follows a session: live surprise, live EEG, and what the operator sees."""
