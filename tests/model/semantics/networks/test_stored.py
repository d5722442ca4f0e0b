import json

import numpy as np
import pytest

from model.semantics.building import train_network
from model.semantics.networks.stored import load_network
from model.semantics.networks.training import Training
from model.semantics.user_files import CHAPTER
from study.errors import InputError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "network.npz"
    files = CHAPTER / "world.yaml", CHAPTER / "grammar.yaml"
    return path, train_network(*files, out=path, keep=30, training=Training(hidden=8, epochs=5)).comprehender


def test_a_saved_network_reads_and_scores_exactly_as_before(saved):
    loaded, trained = load_network(saved[0]), saved[1]
    assert loaded.read(["someone", "paid"])[1].measures == trained.read(["someone", "paid"])[1].measures
    formula = "exists ?i in item (order(john, ?i))"
    assert np.array_equal(loaded.space.vector(formula), trained.space.vector(formula))
    assert (loaded.sentences, loaded.words) == (trained.sentences, trained.words)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.array([{"needs": "pickle"}])}, "damaged"),
        ({"weights": np.zeros(3)}, "damaged"),
        ({"observations": np.full((30, 26), np.nan)}, "damaged"),
        ({"header": np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8)}, "Upgrade"),
    ],
)
def test_a_pickled_damaged_or_newer_network_is_refused(saved, tmp_path, change, message):
    with np.load(saved[0]) as arrays:
        np.savez(tmp_path / "other.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "other.npz")


def test_a_file_cut_short_is_refused(saved, tmp_path):
    (tmp_path / "half.npz").write_bytes(saved[0].read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        load_network(tmp_path / "half.npz")
