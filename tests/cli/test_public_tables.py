import pytest

MESSY = {
    "abalone": ("--target rings --subgroups sex", 4_177),
    "automobile": ("--target price --subgroups fuel_type", 201),
    "forest_fires": ("--target area --subgroups month", 517),
    "german_credit": ("--target risk --subgroups foreign_worker", 1_000),
    "glass": ("--target type --task classify", 214),
    "horse_colic": ("--target outcome --task classify --units hospital_number", 300),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_table_fits_and_no_row_is_lost(run, refusal, data_dir, name):
    file, (options, n_rows) = data_dir / "messy" / f"{name}.csv", MESSY[name]
    outcome = run(f"fit {options} --out model.json --json", "--", file)
    assert "converge" not in outcome.err
    assert sum(outcome.json["rows"].values()) + outcome.json["rows_without_target"] == n_rows
    assert run("predict model.json", file).table.height == n_rows
    assert "largely training data" in refusal("certify model.json", file)


def test_the_identifier_that_leaks_the_class_of_glass_is_left_out(run, data_dir):
    result = run("fit --target type --json", data_dir / "messy" / "glass.csv").json
    assert result["columns"]["id"]["reason"] == "an identifier"


@pytest.mark.parametrize("dropped", [[], ["--drop", "fnlwgt"]], ids=["whole", "rows repeat"])
def test_adult(run, refusal, data_dir, dropped):
    train, test = data_dir / "adult_train.csv.gz", data_dir / "adult_test.csv.gz"
    fit = "fit --target income --subgroups sex race --radius 0.1 --out model.json --json"
    result = run(fit, train, *dropped).json
    assert result["rows"] == {"train": 26_049, "holdout": 6_512}
    tail = result["observed"]["worst_tenth"]
    assert tail["robust"] < 0.85 * tail["plain"]
    assert not tail["within_noise"]

    outcome = run("certify model.json --json", test)
    assert "training" not in outcome.err
    assert 0.12 < outcome.json["mean"]["estimate"] < outcome.json["mean"]["upper"] < 0.14
    assert len(outcome.json["subgroups"]) == 7
    predicted = run("predict model.json", test, "--keep", "income").table
    errors = predicted["prediction"] != predicted["income"]
    assert errors.mean() == pytest.approx(outcome.json["mean"]["estimate"])
    assert "largely training data" in refusal("certify model.json", train)
