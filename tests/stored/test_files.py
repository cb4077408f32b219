"""Files that release 0.2.0 wrote. They must open in every later one, so never write them again."""

import pickle
from pathlib import Path

import pytest

from riskbound import Monitor, load_model, read_table

FOLDER = Path(__file__).parent / "0.2.0"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_curves_pairs_and_spikes_predict_as_they_did():
    rows = read_table(FOLDER / "additive-predictions.csv")
    pickled = pickle.loads((FOLDER / "additive.pickle").read_bytes())
    for model in load_model(FOLDER / "additive.json"), pickled:
        assert model.predict(rows) == pytest.approx(rows["prediction"].to_numpy(), rel=1e-12)


def test_a_monitor_keeps_its_evidence():
    stored, replayed = Monitor.load(FOLDER / "monitor.json"), Monitor(0.06)
    for errors in (50, 50, 80, 90):
        replayed.update(losses := [1] * errors + [0] * (1000 - errors))
    stored.update(losses)
    assert stored.alarm
    assert str(stored) == str(replayed)
