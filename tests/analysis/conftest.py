import mne
import pytest

from tests.analysis.made_up import configure, make_eeg, make_log


@pytest.fixture(autouse=True)
def quiet_mne():
    with mne.use_log_level("error"):
        yield


@pytest.fixture
def study(tmp_path):
    return configure(tmp_path / "study")


@pytest.fixture
def log():
    return make_log()


@pytest.fixture
def eeg(log):
    return make_eeg(log)
