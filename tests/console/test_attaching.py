"""Attaching another program's recording in Chromium."""

from analysis.importing.attachments import sources_of
from experiment.simulation.simulate import simulate
from tests.console.serving import serving
from tests.experiment import live


def test_anothers_recording_is_refused_and_the_right_one_is_copied_with_all_its_files(tmp_path, page, look):
    simulation = {"channels": 15, "sampling_rate": 128}
    study = live.make_study(tmp_path / "study", timing={}, simulation=simulation, design=live.SMALL_DESIGN)
    sessions, files = simulate(study, subjects=2, format="vhdr"), []
    for session in sessions:
        (folder := tmp_path / session.name).mkdir()
        files.append([path.rename(folder / path.name) for path in sorted(session.folder.glob("recording-*"))])
    page.set_default_timeout(1000 * live.PATIENCE)

    def attach(paths):
        page.get_by_label("choose all of this session's files").set_input_files(paths)
        page.get_by_text("Attach the recording").click()
        page.get_by_text("Back to the summary").wait_for()
        return page.inner_text("#progress")

    with serving(study) as client:
        page.goto(client.address)
        page.get_by_role("link", name="sim01").click()
        look("attach")
        assert "recording-1.vhdr" in attach(files[1])
        assert page.is_visible("#progress .bad-box")
        assert not sources_of(sessions[0])
        look("refused")
        page.get_by_text("Back to the summary").click()
        trials = len(sessions[0].plan())
        assert f"holds {trials} of the session's {trials} trials" in attach(files[0])
        look("attached")

    (source,) = sources_of(sessions[0])
    assert source.path.is_relative_to(sessions[0].folder)
    for path in files[0]:
        assert source.path.with_suffix(path.suffix).read_bytes() == path.read_bytes()
    assert not list(study.glob("sessions/.incoming-*"))
