import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riskbound import InputError, TableRegressor, load_model
from riskbound.table_model.model_file import _checksum


def write(name, n, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, n)
    cost = np.exp(x) * rng.exponential(size=n)
    frame = pl.DataFrame({"x": x, "cost": cost, "size": np.digitize(cost, [1, 5]), "big": cost > 3})
    frame.write_csv(name)
    return frame


def test_intervals_cover_every_quartile_and_python_gives_the_same(run):
    old, new = write("old.csv", 5000, 0), write("new.csv", 8000, 1)
    run("fit old.csv --target cost --drop size big --out model.json")
    found = run("predict model.json new.csv --coverage 0.9 --keep cost")
    assert "at least 90% of rows" in found.err
    table = found.table.sort("prediction")
    is_held = table["cost"].is_between(table["lower"], table["upper"]).to_numpy()
    assert is_held.reshape(4, -1).mean(axis=1).min() >= 0.86
    assert 0.9 <= is_held.mean() <= 0.94
    assert table["lower"].min() >= 0
    model = load_model("model.json")
    assert model.predict_interval(new) == pytest.approx(found.table[["lower", "upper"]].to_numpy())
    assert (model.predict_interval(new, 0.945) == model.predict_interval(new, 0.95)).all()
    model.save("again.json")
    assert Path("again.json").read_bytes() == Path("model.json").read_bytes()
    stored = json.loads(Path("model.json").read_text())["calibration"]
    assert not set(stored["thresholds"]) & set(old["cost"])
    steps = np.log2(stored["thresholds"]) * 64
    assert steps == pytest.approx(steps.round())


@pytest.mark.parametrize(
    "options", ["--target size --task classify", "--target big --fit-loss hinge"]
)
def test_sets_cover_and_python_gives_the_same(run, options):
    write("old.csv", 3000, 0)
    new, target = write("new.csv", 5000, 1), options.split()[1]
    run(f"fit old.csv {options} --out model.json --drop", *{"cost", "size", "big"} - {target})
    sets = run("predict model.json new.csv --coverage 0.9").table.select("^in_set_.*$").to_numpy()
    model = load_model("model.json")
    assert (model.predict_set(new) == sets).all()
    assert sets[np.arange(5000), model.class_positions(new[target])].mean() >= 0.89
    assert not sets.all(axis=1).all()


def test_refusals(run, refusal):
    frame, fit = write("old.csv", 100, 0), "fit old.csv --target cost --drop size big"
    run(f"{fit} --out few.json")
    message = refusal("predict few.json old.csv --coverage 0.9")
    assert "needs at least 29 held-out rows, and had 20" in message
    assert "at most 0.86" in message
    assert "--coverage must be" in refusal("predict few.json old.csv --coverage 90")
    run(f"{fit} --out latest.json --holdout-by x")
    assert "no calibration" in refusal("predict latest.json old.csv --coverage 0.5")
    with pytest.raises(InputError, match="no calibration"):
        TableRegressor().fit(frame, "cost").predict_interval(frame)
    document = json.loads(Path("few.json").read_text())
    document["calibration"]["thresholds"].pop()
    Path("few.json").write_text(json.dumps(document | {"checksum": _checksum(document)}))
    assert "calibration.thresholds must be" in refusal("predict few.json old.csv")
