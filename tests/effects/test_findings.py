"""Findings must hold for small groups, copies and fitted topics, and figures must agree."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

from spark_anchor import AnchorLDAModel, TopicModel, fit_topics, report_topics
from spark_anchor.effects.intervals import project_to_shares
from tests.planted import plant

CORPUS = plant(k=8, size=600, documents=1200, length=12, alpha=0.03)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
TEXTS = pd.Series(CORPUS.texts)
STUDIES = 10


def deal(seed, groups):
    """Deal the texts at random to groups whose sizes follow Zipf's law."""
    weights = 1 / np.arange(1, groups + 1)
    chosen = np.random.default_rng(seed).choice(groups, len(TEXTS), p=weights / weights.sum())
    return pd.DataFrame({"text": TEXTS, "group": chosen})


def repeat(table, seed):
    copies = np.random.default_rng(seed).zipf(2, len(table)).clip(max=60)
    return table.loc[table.index.repeat(copies)]


def retweet(table, seed):
    table = repeat(table, seed)
    wrapped = [
        f"{CORPUS.words[at % 600]} RT @user{at}: {text.upper()} https://example.com/{at}"
        for at, text in enumerate(table.text)
    ]
    return table.assign(text=np.where(table.index.duplicated(), wrapped, table.text))


def count_discoveries(tables):
    return sum((table.q < 0.05).any() for table in tables)


def test_small_random_groups_do_not_differ():
    tables = [deal(seed, 30) for seed in range(STUDIES)]
    assert count_discoveries(MODEL.compare(table, "group") for table in tables) <= 1
    words = (MODEL.words_by_group(table, "group", 0, top=None) for table in tables)
    assert count_discoveries(words) <= 1


def test_a_small_group_that_does_differ_is_found():
    table = deal(0, 30)
    table.loc[np.argsort(-CORPUS.mixtures[:, 3])[:15], "group"] = 29
    found = MODEL.compare(table, "group").query("q < 0.05")
    assert found[["topic", "group"]].to_numpy().tolist() == [[3, "29"]]


@pytest.mark.parametrize("spread", [repeat, retweet])
def test_copies_make_no_discovery(spread):
    tables = (spread(deal(seed, 2), seed) for seed in range(STUDIES))
    assert count_discoveries(MODEL.compare(table, "group") for table in tables) <= 1


@pytest.mark.parametrize("cluster", [None, "author"])
def test_copying_every_row_changes_no_interval(cluster):
    table = deal(0, 2)
    tables = (each.assign(author=np.arange(len(each))) for each in (table, pd.concat([table] * 5)))
    once, often = (MODEL.compare(each, "group", cluster=cluster) for each in tables)
    assert list(often.documents) == list(5 * once.documents)
    np.testing.assert_allclose(often[["low", "high"]], once[["low", "high"]], atol=1e-4)


def test_intervals_carry_the_error_of_fitted_topics():
    corpus = plant(k=6, size=1500, documents=3000, length=5, alpha=0.02, spread=0.5, anchor=0.02)
    model = fit_topics(corpus.counts, k=6)
    is_own = corpus.mixtures[:, 0] > 0.5
    table = {"text": corpus.counts, "group": is_own}
    true = corpus.mixtures[is_own, 0].mean() - corpus.mixtures[~is_own, 0].mean()
    found = model.compare(table, "group")
    row = found.loc[found.difference.idxmax()]
    assert row.difference + 2 * row.differenceError < true  # sampling error alone falls short
    assert row.differenceLow < true <= row.differenceHigh


def test_the_projection_by_hand():
    rows = np.array([[0.2, 0.3, 0.5], [-0.2, 0.5, 0.7], [-1, 0.1, 1.9], [np.nan] * 3])
    expected = [[0.2, 0.3, 0.5], [0, 0.4, 0.6], [0, 0, 1], [np.nan] * 3]
    np.testing.assert_allclose(project_to_shares(rows), expected, atol=1e-12)


def test_shares_are_shares_and_a_level_sums_its_members():
    table = deal(0, 30)
    fine = MODEL.compare(table, "group")
    assert (fine.prevalence == 0).any()
    assert ((fine.low >= 0) & (fine.low <= fine.prevalence) & (fine.prevalence <= fine.high)).all()
    np.testing.assert_allclose(fine.groupby("group").prevalence.sum(), 1, atol=1e-6)
    columns = ["prevalence", "difference"]
    sums = fine.groupby([MODEL.tree.groups(3)[fine.topic], "group"])[columns].sum()
    broad = MODEL.coarsen(3).compare(table, "group").set_index(["topic", "group"])
    np.testing.assert_allclose(broad.loc[sums.index, columns], sums, atol=1e-6)


def test_the_report_gives_the_figures_of_compare():
    table = repeat(deal(0, 9).assign(year=2001 + np.arange(len(TEXTS)) % 3), 0)
    report = report_topics(MODEL, table, time_col="year", group_col="group")
    years = MODEL.compare(table, over="year").sort_values(["period", "topic"])
    groups = MODEL.compare(table, "group").sort_values(["group", "topic"])
    np.testing.assert_allclose(report.over_time.prevalence, years.prevalence, atol=1e-7)
    np.testing.assert_allclose(report.by_group.prevalence, groups.prevalence, atol=1e-7)
    columns = ["prevalence", "low", "high"]
    expected = pd.concat([years, groups])[columns]
    np.testing.assert_allclose(report.intervals[columns], expected, atol=1e-7)


def test_spellings_of_a_name_are_one_group():
    names = ["Zürich", "Zürich", unicodedata.normalize("NFD", "Zürich"), " ZÜRICH\xa0", "Zurich"]
    table = pd.DataFrame({"text": TEXTS, "city": names * 240})
    compared = MODEL.compare(table, "city", baseline="zürich")
    for found in compared, report_topics(MODEL, table, group_col="city").by_group:
        assert dict(zip(found.group, found.documents, strict=True)) == {
            "Zurich": 240,
            "Zürich": 960,
        }


@pytest.mark.connect
def test_executors_find_the_same_copies_and_shrinkage(spark):
    table = retweet(deal(0, 3), 0)
    model = fit_topics(TEXTS, k=8)
    theirs = AnchorLDAModel(model).compare(spark.createDataFrame(table).repartition(2), "group")
    ours = model.compare(table, "group")
    pd.testing.assert_frame_equal(theirs.toPandas(), ours, check_dtype=False, atol=1e-6)
