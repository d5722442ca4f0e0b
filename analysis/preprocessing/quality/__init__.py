"""The page that shows what preprocessing found in one session."""
