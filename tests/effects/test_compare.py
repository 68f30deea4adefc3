import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from spark_anchor import AnchorLDAModel, InputError, TopicModel, TopicWarning
from spark_anchor.cli.main import main
from spark_anchor.effects.shares import LinearShares
from tests.planted import plant

CORPUS = plant(documents=3000, length=8)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words, 0.5)
RNG, SIZE = np.random.default_rng(0), 3000
TABLE = pd.DataFrame(
    {
        "text": CORPUS.texts,
        "side": np.where(RNG.random(SIZE) < 0.3 + 0.4 * CORPUS.mixtures[:, 0], "b", "a"),
        "age": 40 + 10 * CORPUS.mixtures[:, 1] + RNG.normal(size=SIZE),
        "year": 2001 + np.arange(SIZE) % 3,
        "author": RNG.integers(60, size=SIZE),
        "shop": RNG.choice([7, 10, 12], SIZE),
    }
)
SHARES = LinearShares(MODEL)(CORPUS.counts)


def test_the_estimate_of_a_documents_expected_words_is_its_mixture():
    expected = sp.csr_matrix(CORPUS.mixtures[:50] @ CORPUS.topics)
    np.testing.assert_allclose(LinearShares(MODEL)(expected), CORPUS.mixtures[:50], atol=1e-5)
    np.testing.assert_allclose(SHARES.sum(axis=1), 1, atol=1e-5)


def test_short_documents_show_the_whole_difference_where_mixtures_do_not():
    found = MODEL.compare(TABLE, "side").query("topic == 0").set_index("group")
    true = pd.Series(CORPUS.mixtures[:, 0]).groupby(TABLE.side).mean()
    mixtures = np.stack(MODEL.infer(TABLE.text)["topicDistribution"].to_numpy())
    shrunken = pd.Series(mixtures[:, 0]).groupby(TABLE.side).mean().diff().b
    row = found.loc["b"]
    assert row.difference == pytest.approx(true.diff().b, rel=0.05)
    assert shrunken < row.differenceLow < row.difference < row.differenceHigh and row.q < 1e-6
    assert ((found.low < true) & (true < found.high)).all()
    assert found.difference.a == 0 and np.isnan(found.q.a)
    assert MODEL.compare(TABLE, "side", baseline="b").difference[0] == -row.difference


def test_controls_covariates_and_clusters_give_the_regressions_figures():
    found = MODEL.compare(TABLE, "side", None, "author", "C(shop)", covariates=["age"])
    x = np.column_stack([TABLE.side == "b", TABLE.age, pd.get_dummies(TABLE.shop)]).astype(float)
    solver = np.linalg.pinv(x)
    residuals = SHARES - x @ solver @ SHARES
    for at, group in enumerate(["b", "age (per unit)"]):
        moves = pd.DataFrame(solver[at, :, None] * residuals).groupby(TABLE.author).sum()
        sandwich = np.sqrt((moves**2).sum() * 60 / 59)
        # These authors have no tastes, so the pooled error is near that of independent rows.
        pooled = residuals.std(axis=0) * np.linalg.norm(solver[at])
        rows = found[found.group == group]
        np.testing.assert_allclose(rows.difference, solver[at] @ SHARES, atol=1e-7)
        np.testing.assert_allclose(rows.differenceError, np.maximum(sandwich, pooled), rtol=0.05)
        margins = rows.differenceHigh - rows.difference
        np.testing.assert_allclose(margins, 2.001 * rows.differenceError, rtol=2e-3)
    assert MODEL.compare(TABLE, "age").group[0] == "age (per unit)"


def test_groups_are_compared_within_a_period_and_periods_with_the_first():
    both = MODEL.compare(TABLE, "side", "year").query("period == '2002' and group == 'b'")
    alone = MODEL.compare(TABLE[TABLE.year == 2002], "side").query("group == 'b'")
    np.testing.assert_allclose(both.difference, alone.difference, atol=1e-7)
    years = MODEL.compare(TABLE, over="year", baseline=2002).query("topic == 1")
    means = pd.Series(SHARES[:, 1]).groupby(TABLE.year).mean()
    np.testing.assert_allclose(years.difference, means - means[2002], atol=1e-7)
    assert list(MODEL.compare(TABLE, over="shop").period[:3]) == ["7", "10", "12"]


def test_missing_values_are_counted_and_shown():
    table = TABLE.copy()
    table.loc[:9, "side"], table.loc[20:24, "age"], table.loc[30:31, "text"] = None, np.nan, ""
    said = "7 of 3,000 documents are left out: 2 have no word that the model knows, 5 lack 'age'"
    with pytest.warns(TopicWarning, match=said):
        found = MODEL.compare(table, "side", controls=["age"]).query("topic == 0")
    assert list(found.group) == ["a", "b", "(missing)"]
    assert found.documents.sum() == 2993 and found.documents.iloc[2] == 10


def test_few_clusters_are_warned_of_and_one_gives_no_interval():
    table = TABLE.assign(blog=np.where(TABLE.side == "a", 0, TABLE.shop))
    with pytest.warns(TopicWarning, match="few clusters: 'blog' has 4 values"):
        found = MODEL.compare(table, "side", cluster="blog").query("topic == 0")
    assert list(found.low.isna()) == [True, False] and found.q.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to compare"),
        ({"by": "sid"}, "Did you mean 'side'"),
        ({"by": "side", "baseline": "c"}, "Choose one of a, b"),
        ({"by": "side", "controls": ["copy"]}, "'copy' is collinear with 'side'"),
        ({"by": "side", "controls": ["age", "months"]}, "'months' is collinear with .* 'age'"),
        ({"by": "side", "controls": ["same"]}, "'same' has one value"),
        ({"covariates": ["side"]}, "holds 'a', which is no number"),
        ({"by": "text"}, "over 1,000 distinct values"),
        ({"by": "blank"}, "'blank' is empty"),
        ({"by": "side", "time_unit": "week"}, "needs `over`"),
    ],
)
def test_faults_are_explained(options, message):
    table = TABLE.assign(copy=TABLE.side + "!", months=12 * TABLE.age, same=0.1, blank=None)
    with pytest.raises(InputError, match=message):
        MODEL.compare(table, **options)


def test_a_groups_own_word_is_found_and_one_documents_burst_is_not():
    first, second, third = (CORPUS.words[at] for at in np.argsort(-CORPUS.topics[2])[1:4])
    texts = [
        text.replace(first, second) if side == "b" else text
        for text, side in zip(TABLE.text, TABLE.side, strict=True)
    ]
    texts[TABLE.side.eq("a").argmax()] += f" {third}" * 60
    found = MODEL.words_by_group(TABLE.assign(text=texts), "side", 2)
    assert found.query("q < 0.05").groupby("group").word.agg(list).to_dict() == {
        "a": [first],
        "b": [second],
    }
    assert (found.rate > found.otherRate).all()
    with pytest.raises(InputError, match="Fewer than two groups"):
        MODEL.words_by_group(TABLE.assign(side="a"), "side", 2)


def test_the_command_prints_and_writes_the_same_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model")
    TABLE.to_csv("in.csv", index=False)
    line = ["compare", "model", "in.csv", "--by", "side"]
    wanted = MODEL.compare(TABLE, "side", "year", controls=["age", "shop"])
    full = [*line, "--over", "year", "--controls", "age,shop"]
    for name, read in ("a.csv", pd.read_csv), ("a.xlsx", pd.read_excel):
        assert main([*full, "--output", name]) == 0
        np.testing.assert_allclose(read(name).differenceLow, wanted.differenceLow, atol=1e-7)
    assert main([*full, "--as", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["start"] == "2001-01-01"
    assert main(line) == 0 and "of 4 differences" in capsys.readouterr().out
    assert main([*line, "--words", "0"]) == 0 and "otherRate" in capsys.readouterr().out
    assert main([*full, "--words", "0"]) == 2


@pytest.mark.connect
def test_executors_give_what_threads_give(spark):
    frame, model = spark.createDataFrame(TABLE).repartition(3), AnchorLDAModel(MODEL)
    options = {"by": "side", "over": "year", "cluster": "author", "controls": ["age", "C(shop)"]}
    pairs = [
        (model.compare(frame, **options), MODEL.compare(TABLE, **options)),
        (model.wordsByGroup(frame, "side", 1), MODEL.words_by_group(TABLE, "side", 1)),
    ]
    for theirs, ours in pairs:
        pd.testing.assert_frame_equal(theirs.toPandas(), ours, check_dtype=False, atol=1e-6)
    assert model.stability(frame, runs=1).first().stability > 0.9
