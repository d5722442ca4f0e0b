"""What the participant sees and does, and the log of it."""
