"""The paper's own model and analyses, which every report gives beside the adjusted model."""
