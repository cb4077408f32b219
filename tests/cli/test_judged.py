import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riskbound import compare_with_proxy, proxy_mean_bound

RATES = {"small": 0.4, "medium": 0.68, "large": 0.7}
RANK = "compare eval.jsonl --column human --proxy judge --by model --units question"


def evaluate(same_labels=True):
    """Write an evaluation whose unlabelled lines, the first among them, lack the true value."""
    rng, frames = np.random.default_rng(0), {}
    hardness, is_labelled = rng.random(1500), rng.random(1500) < 0.1
    for name, rate in RATES.items():
        is_labelled = is_labelled if same_labels else rng.permutation(is_labelled)
        right = hardness < rate
        frames[name] = pl.DataFrame(
            {
                "question": np.arange(1500),
                "judge": right ^ (rng.random(1500) < 0.05),
                "human": pl.Series(right).set(pl.Series(~is_labelled), None),
            }
        ).with_columns(model=pl.lit(name))
    rows = pl.concat(frames.values()).sort(pl.col("human").is_not_null(), maintain_order=True)
    lines = ({k: v for k, v in row.items() if v is not None} for row in rows.to_dicts())
    Path("eval.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return frames


def test_a_column_s_bound_is_python_s(run):
    frame = evaluate()["small"]
    frame.write_csv("small.csv")
    known, rest = frame.drop_nulls(), frame.filter(pl.col("human").is_null())
    expected = proxy_mean_bound(known["human"], known["judge"], rest["judge"], side="both")
    found = run("bound small.csv --column human --proxy judge --side both --json").json
    assert (found["lower"], found["upper"]) == pytest.approx((expected.lower, expected.upper))
    command = "bound eval.jsonl --column human --proxy judge --units question --subgroups model"
    subgroups = run(f"{command} --side both --json").json["subgroups"]
    for name, rate in RATES.items():
        assert subgroups[f"model={name}"]["lower"] < rate < subgroups[f"model={name}"]["upper"]


@pytest.mark.parametrize("same_labels", [True, False])
def test_a_ranking_from_json_lines(run, same_labels):
    evaluate(same_labels)
    found = run(f"{RANK} --higher-is-better --json --report page.html").json
    assert found["ranks"] == {"large": [1, 2], "medium": [1, 2], "small": [3, 3]}
    for pair in found["differences"]:
        claim = pair["difference"]
        assert claim["lower"] < RATES[pair["a"]] - RATES[pair["b"]] < claim["upper"]
    assert "1 to 2" in Path("page.html").read_text()


def test_wide_columns_give_python_s_ranking(run):
    frames = evaluate()
    values, proxies = ({k: one[name] for k, one in frames.items()} for name in ("human", "judge"))
    pl.DataFrame(values | {f"j_{k}": one for k, one in proxies.items()}).write_csv("wide.csv")
    command = "compare wide.csv --columns small medium large --proxy j_small j_medium j_large"
    expected = compare_with_proxy(values, proxies)
    assert run(f"{command} --json").json == expected.to_dict()
    assert expected.winner == "small"


def test_refusals(refusal):
    frames = evaluate()
    assert "an empty cell" in refusal("bound eval.jsonl --column judge --proxy human")
    assert "no --share" in refusal("bound eval.jsonl --column human --proxy judge --share 0.1")
    pl.concat(frames.values())[1:].write_ndjson("eval.jsonl")
    assert "'small' has no row for 1 of" in refusal(RANK)


def test_gaps_without_a_proxy_point_to_that_option(refusal):
    evaluate()
    assert "beside --proxy may have gaps" in refusal("bound eval.jsonl --column human")
