"""Write the root config.yaml and docs/settings.md from the settings in study/settings."""

from pathlib import Path

from study.formats.files import write_text
from study.settings import Settings
from study.settings.template import config_text, reference_text

root = Path(__file__).parent.parent
write_text(root / "config.yaml", config_text(Settings()))
write_text(root / "docs" / "settings.md", reference_text())
