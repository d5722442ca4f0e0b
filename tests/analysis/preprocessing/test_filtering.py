from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pytest

from analysis.preprocessing.filtering import filter_piece
from analysis.readers.opening import open_recording
from study.settings import Settings


@pytest.mark.parametrize("rate", [250, 1024])
@pytest.mark.parametrize("railed", [(0, 2), (1, 2), (3, 20), (6.4, 20), (10, 17), (18, 19), (19, 20)])
def test_a_channel_at_the_rail_near_either_end_is_sound_in_the_rest_of_its_recording(tmp_path, rate, railed):
    times = np.arange(20 * rate) / rate
    microvolts = np.tile(10 * np.sin(2 * np.pi * 10 * times) - 8000, (3, 1))
    microvolts[0, (railed[0] <= times) & (times < railed[1])] = 187_500
    with mne.use_log_level("error"), ThreadPoolExecutor(1) as pool:
        mne.io.RawArray(1e-6 * microvolts, mne.create_info(["M2", "Cz", "Pz"], rate, "eeg")).save(
            tmp_path / "a_raw.fif"
        )
        recording = open_recording(tmp_path / "a_raw.fif", Settings().recording)
        filtered = filter_piece(recording, recording.pieces[0], np.array([0]), Settings().preprocessing, pool)
    seconds = (filtered.origin + filtered.step * np.arange(filtered.data.shape[1])) / rate
    sound = (seconds > 0) & (seconds < 20) & ((seconds < railed[0] - 0.3) | (seconds > railed[1] + 0.3))
    # The wave spans 20 µV, and mirroring it about a value other than its mean can add as much again.
    assert 19 < np.ptp(filtered.data[0, sound]) < 40
