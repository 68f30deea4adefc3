"""What goes wrong for users of other topic modellers, and must not here."""

import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics, report_topics
from spark_anchor.cli.main import main
from spark_anchor.text.folding import fold

THEMES = [[f"{theme}{letter}" for letter in "abcdefghijkl"] for theme in ("sea", "law", "art")]
ODD = [None, "", "the and of", "seaa"]


def planted(documents=300, seed=0):
    rng = np.random.default_rng(seed)
    mixtures = rng.dirichlet([0.15] * len(THEMES), documents)
    return [
        "The " + " ".join(rng.choice(THEMES[theme]) for theme in rng.choice(3, 30, p=mixture))
        for mixture in mixtures
    ]


@pytest.fixture(scope="module")
def texts():
    return planted()


@pytest.fixture(scope="module")
def model(texts):
    return fit_topics(texts + ODD, k=3)


def mixtures(table):
    return np.array(table["topicDistribution"].to_pylist())


def test_null_empty_and_tiny_documents_are_skipped_and_counted(model, texts):
    assert (model.summary["documents"], model.summary["skipped_documents"]) == (len(texts), 4)
    assert sorted(sorted(words) for words in model.top_words(12)) == sorted(THEMES)


def test_transform_keeps_every_row_and_id_in_order(model, tmp_path):
    model.save(tmp_path / "model")
    with (tmp_path / "in.csv").open("w", newline="") as file:
        rows = [(f"00{9 - n}", text, "x") for n, text in enumerate([*ODD, "lawa lawb zebra"])]
        csv.writer(file, delimiter=";").writerows([("key", "text", "other"), *rows])
    paths = [str(tmp_path / name) for name in ("model", "in.csv", "out.csv")]
    options = ["--id-col", "key", "--keep-cols", "text"]
    assert main(["transform", *paths[:2], "--output", paths[2], *options]) == 0
    with open(paths[2], encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    assert [row["key"] for row in written] == [row[0] for row in rows] and "other" not in written[0]
    assert [row["topTopicName"][:3] for row in written] == ["", "", "", "sea", "law"]
    assert [row["unknownTokens"] for row in written] == ["0", "0", "0", "0", "1"]
    for row in written:
        assert sum(float(row[f"topic_{topic}"]) for topic in range(3)) == pytest.approx(1)


def test_filters_that_leave_too_little_are_named_with_their_counts(texts):
    with pytest.raises(InputError, match=r"No word is left of 36 .*`min_df` removes 36"):
        fit_topics(texts, k=3, min_df=1000)
    with pytest.raises(InputError, match=r"k=3 needs 3 .* only 0 words.*`min_anchor_df`"):
        fit_topics(texts, k=3, min_anchor_df=1000)


@pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
def test_four_tiny_documents_give_a_model():
    tiny = ["cat dog", "dog cat pet", "tax law", "law tax court"]
    model = fit_topics(tiny, k=2)
    assert np.isfinite(model.topic_word).all() and np.isfinite(mixtures(model.infer(tiny))).all()
    top = model.infer(tiny)["topTopic"].to_pylist()
    assert top[0] == top[1] != top[2] == top[3]


def test_order_and_partitions_change_nothing_even_with_tied_counts(spark, texts):
    from spark_anchor import AnchorLDA

    tied = [f"{text} tiec tieb tiea" if n % 30 == 0 else text for n, text in enumerate(texts)]
    expected = fit_topics(tied, k=3, vocab_size=38, refine_passes=1, phrases="none")
    assert expected.vocabulary[-2:] == ["tiea", "tieb"]
    frame = spark.createDataFrame([(text,) for text in tied[::-1]], "text string").repartition(5)
    found = AnchorLDA(k=3, inputCol="text", vocabSize=38, refinePasses=1, phrases="none").fit(frame)
    assert found.vocabulary == expected.vocabulary
    np.testing.assert_allclose(found.topicsMatrix().toArray().T, expected.topic_word, atol=1e-5)


def test_a_new_process_with_no_spark_gives_the_same_result(model, texts):
    program = """
import hashlib, json, sys
from spark_anchor import fit_topics
model = fit_topics(json.load(sys.stdin), k=3)
draws = model.infer(["seaa lawb artc"], inference="sample").to_pylist()
print(json.dumps([hashlib.sha256(model.topic_word.tobytes()).hexdigest(), draws]))
assert "pyspark" not in sys.modules
"""
    other = subprocess.check_output(
        [sys.executable, "-c", program],
        input=json.dumps(texts + ODD).encode(),
        env=os.environ | {"PYTHONHASHSEED": "123"},
    )
    draws = model.infer(["seaa lawb artc"], inference="sample").to_pylist()
    assert json.loads(other) == [hashlib.sha256(model.topic_word.tobytes()).hexdigest(), draws]


def test_a_saved_model_needs_nothing_else(texts, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "stop.txt").write_text("seaa")
    model = fit_topics(texts, k=3, stop_words=tmp_path / "work" / "stop.txt")
    model.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "work")
    loaded = TopicModel.load(tmp_path / "model")
    assert loaded.infer(texts + ODD).equals(model.infer(texts + ODD))
    assert loaded.describe_topics().equals(model.describe_topics())


def test_a_model_from_spark_outlives_its_input(spark, texts, tmp_path):
    from spark_anchor import AnchorLDA, AnchorLDAModel

    (tmp_path / "in.txt").write_text("\n".join(texts))
    frame = spark.read.text(str(tmp_path / "in.txt"))
    model = AnchorLDA(k=3, inputCol="value", refinePasses=0).fit(frame)
    model.save(str(tmp_path / "model"))
    (tmp_path / "in.txt").unlink()
    loaded = AnchorLDAModel.load(str(tmp_path / "model"))
    assert loaded.getInputCol() == "value" and loaded.topicsMatrix() == model.topicsMatrix()
    assert loaded.topicModel.infer(texts).equals(model.topicModel.infer(texts))


def test_a_service_scores_one_document_with_no_spark(model, tmp_path):
    model.save(tmp_path / "model")
    program = """
import sys
sys.modules["pyspark"] = None  # importing it now fails
from spark_anchor import TopicModel
print(TopicModel.load(sys.argv[1]).infer(["lawa lawb"])["topTopic"][0])
"""
    topic = int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"]))
    assert model.top_words(1)[topic][0].startswith("law")


def test_a_report_does_not_grow_with_the_corpus_and_keeps_the_topics_numbers(model, texts):
    def data(documents):
        page = report_topics(model, documents).to_html()
        return re.search(r'type="application/json">(.*?)</script>', page)[1]

    small, large = data(texts), data(texts + [" ".join(model.top_words(9)[2])] * 30_000)
    assert len(large) < 1.1 * len(small)
    topics = json.loads(large)["topics"]
    assert topics[2]["prevalence"] > 0.8  # now the largest, and still number 2
    assert [topic["name"] for topic in topics] == model.topic_names


def test_odd_items_among_texts_are_mended_or_named_by_row(model):
    table = model.infer(["seaa \ud83d", 10, float("nan"), "lawa"])
    assert table["knownTokens"].to_pylist() == [1, 0, 0, 1]
    for odd in ({"text": "lawa"}, b"lawa", ["lawa"]):
        with pytest.raises(InputError, match="Row 2 of the documents"):
            model.infer(["seaa", "arta", odd])


def test_new_words_are_counted_and_warned_of(model):
    with pytest.warns(TopicWarning, match="does not know 60%"):
        table = model.infer(["seaa zebra yak gnu", "seaa"])
    assert table["unknownTokens"].to_pylist() == [3, 0]
    np.testing.assert_array_equal(*mixtures(table))


@pytest.mark.parametrize("value", [0.37, -1, np.nan])
def test_what_is_no_count_is_refused_by_row(model, value):
    counts = np.ones((3, len(model.vocabulary)))
    counts[2, 5] = value
    with pytest.raises(InputError, match="Counts are needed, but row 2"):
        fit_topics(sp.csr_matrix(counts), k=2)
    with pytest.raises(InputError, match="Counts are needed, but row 2"):
        model.infer(sp.csr_matrix(counts))
    with pytest.raises(InputError, match="36 words are needed"):
        model.infer(sp.csr_matrix(np.ones((1, 7))))


@pytest.mark.parametrize("inference", ["mean", "map"])
def test_underflow_and_a_million_tokens_give_sound_mixtures(inference):
    model = TopicModel.from_topics([[1, 1e-60, 1e-70], [1e-50, 1, 1e-65]], ["aa", "bb", "cc"])
    found = mixtures(model.infer(["cc cc", "aa aa bb cc " * 250_000], inference=inference))
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The corpus shows")
def test_almost_equal_topics_bring_a_warning_that_names_them():
    rng = np.random.default_rng(0)
    topics = [[*THEMES[0], "north"], [*THEMES[0], "south"], THEMES[1]]
    weights = [np.r_[[1] * 12, 0.4] / 12.4] * 2 + [None]
    documents = [list(rng.choice(topics[n % 3], 100, p=weights[n % 3])) for n in range(900)]
    with pytest.warns(TopicWarning, match=r"Near-duplicate topics: \d and \d \(sea.*smaller `k`"):
        fit_topics(documents, k=3, refine_passes=0)


@pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
def test_perplexity_is_best_near_the_planted_k(texts):
    held_out = planted(seed=1)
    scores = {k: fit_topics(texts, k=k).evaluate(held_out).perplexity for k in (2, 3, 4, 12)}
    assert min(scores, key=scores.get) in (3, 4)


def test_coherence_is_finite_where_top_words_never_occur(model):
    scores = model.evaluate(["seaa seab seac sead"] * 5)
    assert np.isfinite([scores.npmi, scores.umass]).all()


@pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("भारत की राजधानी", {"भारत", "की", "राजधानी"}),
        ("été e\u0301te\u0301 ÉTÉ ete", {"été", "ete"}),
        ("Straße STRASSE", {"strasse"}),
        ("İstanbul Istanbul istanbul", {"istanbul"}),
        ("don’t don't", {"don't"}),
        ("北京是中国的首都", {"北京", "中国", "首都"}),
        ("東京は日本の首都です", {"東京", "日本", "首都"}),
    ],
)
def test_one_token_for_one_word_in_any_script(text, expected, tmp_path):
    options = {"k": 2, "stop_words": "none", "keep_duplicates": True}
    fit_topics([text, text, "tax law", "law court"], **options).save(tmp_path / "model")
    model = TopicModel.load(tmp_path / "model")
    assert set(map(fold, model.vocabulary)) - {"tax", "law", "court"} == expected
    assert model.infer([text])["unknownTokens"].to_pylist() == [0]


def test_a_missing_seed_word_is_named_with_near_matches_and_seeds_may_be_shared(texts):
    with pytest.raises(InputError, match=r"'seaaa'.*'seaa'"):
        fit_topics(texts, k=3, seed_words={"sea": ["seaaa"]})
    model = fit_topics(texts, k=3, seed_words={"sea": ["seaa", "arta"], "law": ["lawa", "arta"]})
    assert {"sea", "law"} <= set(model.topic_names)
