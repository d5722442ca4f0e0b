"""The console: a study in the browser, for a lab day with no terminal."""
