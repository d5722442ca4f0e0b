"""Text in any script, set the same way for the pilot's checks and for the participant's screen."""
