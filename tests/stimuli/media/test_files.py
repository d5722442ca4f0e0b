import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from stimuli.media.files import check_files, keep_hashes, with_sound_lengths
from stimuli.media.pictures import read_picture, with_noise
from stimuli.media.sounds import for_playing
from study.errors import InputError


def test_picture_is_turned_upright_put_on_grey_and_not_clipped(tmp_path):
    (exif := Image.Exif())[0x0112] = 6  # the camera was turned
    Image.new("RGB", (40, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (2, 2), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((2, 2), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    assert read_picture(tmp_path / "turned.jpg").size == (20, 40)
    assert read_picture(tmp_path / "clear.png").getpixel((0, 0)) == (128, 128, 128)
    assert read_picture(tmp_path / "deep.png").getpixel((0, 0)) == (64, 64, 64)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_noise_covers_its_share_half_in_black_and_half_in_white(share):
    pixels = np.asarray(with_noise(Image.new("L", (401, 299), 128), share, 2, seed=1))
    assert [(pixels == value).mean() for value in (0, 255)] == pytest.approx([share / 2] * 2, abs=0.01)


def test_sound_keeps_its_pitch_and_length_at_another_rate_and_gives_the_trial_its_duration(tmp_path):
    soundfile.write(tmp_path / "a.flac", 0.5 * np.sin(2 * np.pi * 440 * np.arange(11025) / 22050), 22050)
    samples = for_playing(tmp_path / "a.flac", 48000)
    assert samples.shape == (24000, 2) and abs(np.fft.rfft(samples[:, 1])).argmax() == 220
    plan = pd.DataFrame({"file": ["a.flac", "a.flac", None], "planned_duration": [np.nan, 2, np.nan]})
    assert with_sound_lengths(tmp_path, plan).planned_duration.fillna(0).tolist() == [0.5, 2, 0]


def test_all_faulty_files_are_named_at_once(tmp_path):
    Image.effect_noise((99, 99), 50).save(tmp_path / "Dog.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "Dog.png").read_bytes()[:-2000])
    (tmp_path / "text.wav").write_text("no sound", encoding="utf-8")
    soundfile.write(tmp_path / "loud.wav", np.full(99, 3.0), 8000, "FLOAT")
    assert check_files(tmp_path, ["dog.PNG"])["dog.PNG"].pixels == (99, 99)
    with pytest.raises(InputError) as error:
        check_files(tmp_path, ["Dog.png", "Dgo.png", "cut.png", "text.wav", "loud.wav"])
    expected = ['Did you mean "Dog.png"', "cut.png cannot be read", "text.wav cannot be read", "beyond full scale"]
    assert all(part in line for part, line in zip(expected, str(error.value).splitlines(), strict=True))


def test_file_that_changes_after_a_session_began_is_refused(tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "a.png")
    keep_hashes(tmp_path, files := check_files(tmp_path, ["a.png"]))
    keep_hashes(tmp_path, files)
    Image.effect_noise((9, 9), 50).save(tmp_path / "a.png")
    for attempt in (files["a.png"].unchanged_path, lambda: keep_hashes(tmp_path, check_files(tmp_path, ["a.png"]))):
        with pytest.raises(InputError, match=r"a\.png has changed"):
            attempt()


def test_file_that_changes_between_participants_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("stimuli.media.files.note", (notes := []).append)
    for subject, side in enumerate([2, 2, 90]):
        Image.new("L", (side, side)).save(tmp_path / "a.png")
        keep_hashes(tmp_path / f"sub-{subject}" / "ses-1", check_files(tmp_path, ["a.png"]))
    assert len(notes) == 1 and notes[0].endswith("a.png")
