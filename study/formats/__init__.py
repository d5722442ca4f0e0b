"""File formats that several packages share: text, tables, YAML, pages and XDF."""
