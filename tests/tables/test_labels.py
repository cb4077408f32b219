import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from riskbound.tables.labels import exact_keys, label_keys


@settings(max_examples=300)
@given(st.text("01aZ+-., \t<é", max_size=5))
def test_a_label_has_one_key_whatever_stands_beside_it(label):
    """Plain labels take a shortcut, which an untidy neighbour rules out."""
    for keys in label_keys, exact_keys:
        assert keys(pl.Series([label]))[0] == keys(pl.Series([label, " untidy"]))[0]
