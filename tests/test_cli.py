import os
import subprocess

import pytest

from tests.support import COMMAND


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("cp1252", r"-2.19 µV \u05d0"), ("ascii", r"-2.19 uV \u05d0"), ("utf-8", "−2.19 µV א")],
)
def test_pipe_that_lacks_a_character_keeps_its_meaning(encoding, shown):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([*COMMAND, "design", "−2.19 µV א"], env=environment, capture_output=True, encoding=encoding)
    assert shown in done.stderr
