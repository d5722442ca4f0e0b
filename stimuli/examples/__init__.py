"""The studies that `init --example` makes. NAME.yaml has an example's settings, under a line that describes it."""

from pathlib import Path

FOLDER = Path(__file__).parent
EXAMPLES = ("conditions", "sentences", "pictures", "tones")
