import os
from pathlib import Path

import pytest


@pytest.fixture
def look(page):
    """Check that the page fits 640 px. With a folder in N400LAB_SCREENSHOTS, save pictures of it there."""
    folder = os.environ.get("N400LAB_SCREENSHOTS")
    page.set_viewport_size({"width": 1280, "height": 720})

    def look(name):
        for width, scheme in [(640, "dark"), (1280, "light")]:
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") == width, name
            if folder:
                page.emulate_media(color_scheme=scheme)
                page.wait_for_timeout(400)
                page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=width == 640)

    return look
