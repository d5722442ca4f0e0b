"""Lab Streaming Layer: finding, describing and reading streams."""
