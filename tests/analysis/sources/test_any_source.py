import mne
import numpy as np
import pandas as pd

import n400lab
from tests.analysis.roving import roving

TABLE = roving(3, 120).drop(columns="planted")


def as_epochs(rows):
    data = 1e-6 * rows.amplitude.to_numpy()[:, None, None] * np.ones((2, 1)) * (np.arange(10) > 2)
    data += np.random.default_rng(len(rows.subject.iloc[0])).normal(0, 1e-6, data.shape) * (np.arange(10) < 3)
    info = mne.create_info(["Cz", "Pz"], 10, "eeg")
    return mne.EpochsArray(data, info, tmin=-0.1, metadata=rows.drop(columns=["subject", "amplitude"]))


def test_mnes_epochs_give_the_answer_of_their_table_and_meet_the_participants(tmp_path):
    (tmp_path / "quick.yaml").write_text("analysis: {permutations: 100, taus: [1, 3, 9]}", encoding="utf-8")
    people = pd.DataFrame({"subject": ["s0", "s1", "s2"], "age": [20, 30, 40], "exclude": ["", "", "left early"]})
    people.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    epochs = {subject: as_epochs(rows) for subject, rows in TABLE.groupby("subject")}
    ours = n400lab.analyze(epochs, roi=["Cz"], settings=tmp_path / "quick.yaml", out=tmp_path / "a")
    table = n400lab.analyze(tmp_path / "t.csv", settings=tmp_path / "quick.yaml", out=tmp_path / "b")
    assert ours.results["n_trials"] == table.results["n_trials"] == 240
    np.testing.assert_allclose(ours.results["effect"]["slope"], table.results["effect"]["slope"], rtol=1e-4)
    assert "left early" in ours.report.read_text("utf-8")
    assert set(pd.read_csv(tmp_path / "a" / "trials.tsv", sep="\t").age) == {20, 30}
