"""From a session's recordings to clean epochs, cached, with a page on their quality."""
