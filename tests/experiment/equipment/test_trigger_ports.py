import sys
from types import SimpleNamespace

import pytest

from experiment.equipment.trigger_ports import TriggerPorts
from study.errors import InputError
from study.settings.session import TriggerSettings


def test_missing_parallel_driver_is_named(monkeypatch):
    if sys.platform != "win32":  # this is what PsychoPy makes of a Windows without the driver
        monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(parallel=SimpleNamespace(ParallelPort=None)))
    with pytest.raises(InputError, match=r"needs a driver.*inpoutx64\.dll"):
        TriggerPorts(TriggerSettings(parallel_port="0x378"))
