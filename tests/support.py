"""What tests in several folders share."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-P", "-m", "n400lab"]


def n400lab(*arguments, expect=0, cwd=None, env=None, command=COMMAND):
    """Run the command as a user would, check its exit code, and return the finished process."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
