"""Columns of time, as `compare` meets them in frames and files."""

import calendar

import numpy as np
import pandas as pd
import pytest

from spark_anchor import InputError, TopicModel, read_table, report_topics
from spark_anchor.cli.main import main
from tests.planted import plant

CORPUS = plant(documents=120)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
DAYS = pd.Series(pd.date_range("2023-01-02", periods=120, freq="3D"))
MONTHS = [f"2023-{month:02}" for month in range(1, 13)]
BANDS = ["(0, 20]", "(20, 100]", "(100, 400]"]
TABLE = pd.DataFrame(
    {
        "text": CORPUS.texts,
        "day": DAYS.dt.to_period("D"),
        "month": DAYS.dt.to_period("M").where(DAYS.index != 5),
        "quarter": DAYS.dt.to_period("Q"),
        "band": pd.cut(DAYS.dt.dayofyear, [0, 20, 100, 400]).astype("interval[int64, right]"),
    }
)
PERIODS = {
    "day": MONTHS,
    "month": [*MONTHS, "(missing)"],
    "quarter": ["2023 Q1", "2023 Q2", "2023 Q3", "2023 Q4"],
    "band": BANDS,
}


def list_periods(values):
    return list(MODEL.compare(TABLE.assign(when=values), over="when").period.unique())


@pytest.mark.parametrize("column", PERIODS)
def test_periods_and_intervals_of_pandas(column, tmp_path):
    TABLE.to_parquet(tmp_path / "in.parquet")
    for table in TABLE, read_table(tmp_path / "in.parquet"):
        assert list(MODEL.compare(table, over=column).period.unique()) == PERIODS[column]


def test_categories_of_periods_and_bands():
    assert list_periods(TABLE.day.astype("category")) == MONTHS
    assert list_periods(pd.cut(DAYS.dt.dayofyear, [0, 20, 100, 400])) == BANDS
    assert list(report_topics(MODEL, TABLE, time_col="day").over_time.period.unique()) == MONTHS


def test_names_of_periods_are_in_order_of_time():
    assert list_periods(DAYS.dt.month_name()) == calendar.month_name[1:]
    assert list_periods(DAYS.dt.day_name()) == list(calendar.day_name)
    assert list_periods(["wave 10", "wave 9"] * 60) == ["wave 9", "wave 10"]
    assert list_periods(["22/23", "21/22"] * 60) == ["21/22", "22/23"]


@pytest.mark.parametrize("pattern", ["%y%m%d", "%Y_%m_%d", "%m/%y", "%d/%m", "%d-%b"])
def test_dates_that_cannot_be_read_are_no_names_of_periods(pattern):
    with pytest.raises(InputError, match="`time_format`"):
        list_periods(DAYS.dt.strftime(pattern))


def test_dates_as_a_covariate_give_a_slope_per_year():
    table = TABLE.assign(iso=DAYS.astype(str), years=DAYS.dt.dayofyear / 365.2425)
    found = MODEL.compare(table, covariates=["iso"])
    expected = MODEL.compare(table, covariates=["years"])
    assert set(found.group) == {"iso (per year)"}
    np.testing.assert_allclose(found.difference, expected.difference, atol=1e-7)


def test_spark_reads_the_periods_of_pandas(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model")
    TABLE.to_parquet("in.parquet")
    line = ["compare", "model", "in.parquet", "--by", "band", "--over", "month"]
    assert main([*line, "--engine", "spark", "--output", "out.csv"]) == 0
    columns = ["group", "period", "documents"]
    expected = MODEL.compare(TABLE, "band", "month")[columns]
    pd.testing.assert_frame_equal(pd.read_csv("out.csv")[columns], expected, check_dtype=False)
