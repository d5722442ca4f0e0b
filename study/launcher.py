"""The file in a study that opens its console on a double click."""

import shlex
import sys
from pathlib import Path

NAME = "Open n400lab"
MISSING = "n400lab was not found. Install it, delete this file, and run `n400lab open` on this folder to get a new one."


def write_launcher(study: Path, system: str = sys.platform, python: str = sys.executable) -> Path:
    """Give a study the launcher for this system, unless it has one.

    It goes on working when the study is moved. Where this Python is absent, it uses the `n400lab` on the PATH.
    """
    suffix, text = (".cmd", _batch_file(python)) if system == "win32" else (".sh", _shell_script(python))
    path = study / (NAME + (".command" if system == "darwin" else suffix))
    if not path.exists():
        path.write_bytes(text.encode())
        path.chmod(path.stat().st_mode | (path.stat().st_mode & 0o444) >> 2)
    return path


def _batch_file(python: str) -> str:
    # The code page makes cmd read the path below as UTF-8. The dot keeps the folder's last \ off the quotation mark.
    lines = [
        "@echo off",
        "chcp 65001 >nul",
        "title n400lab",
        f'set "N400LAB_PYTHON={python.replace("%", "%%")}"',
        'if not exist "%N400LAB_PYTHON%" goto elsewhere',
        '"%N400LAB_PYTHON%" -P -m n400lab open "%~dp0." %*',
        "goto ended",
        ":elsewhere",
        'n400lab open "%~dp0." %*',
        f"if errorlevel 9009 echo {MISSING}",
        ":ended",
        "if errorlevel 1 pause",
    ]
    return "".join(f"{line}\r\n" for line in lines)


def _shell_script(python: str) -> str:
    return f"""#!/bin/sh
python={shlex.quote(python)}
if [ -x "$python" ]; then
    exec "$python" -P -m n400lab open "$(dirname "$0")" "$@"
elif command -v n400lab >/dev/null; then
    exec n400lab open "$(dirname "$0")" "$@"
fi
echo {shlex.quote(MISSING)} >&2
exit 2
"""
