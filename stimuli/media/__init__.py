"""Pictures and sounds: reading them, and checking a study's files."""
