"""What tests in several folders share."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-P", "-m", "n400lab"]
WINE = os.environ.get("WINEPREFIX") if sys.platform == "win32" else None


def address_of(path):
    """Return a file's address for the browser, which under Wine is that of Linux."""
    return (
        f"file://{WINE}/dosdevices/{path.drive.lower()}{path.as_uri()[len('file:///C:') :]}" if WINE else path.as_uri()
    )


def n400lab(*arguments, expect=0, cwd=None, env=None):
    """Run the command as a user would, check its exit code, and return the finished process."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
