import subprocess
import sys
import warnings
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics, sweep_topics
from tests.planted import assert_same_topics, plant

SMALL = plant()


@pytest.mark.parametrize("projection", ["striped", "fixed", "sparse", "gaussian", "none"])
def test_plain_finds_planted_anchors_and_improves_with_documents(projection):
    errors = []
    for documents in (2000, 8000, 32000):
        corpus = plant(k=5, size=300, documents=documents, spread=10, anchor=0.015)
        options = {"projection": projection, "dimensions": 200, "min_anchor_df": documents // 20}
        model = fit_topics(corpus.counts, corpus.words, k=5, method="plain", **options)
        errors.append(corpus.errors(model)[0].mean())
    assert sorted(model.anchors) == corpus.words[:5]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.6 * errors[0]
    assert model.summary["refine_passes"] == 0


def test_the_default_recovers_planted_topics_alpha_and_k():
    corpus = plant(k=10, size=3000, documents=20_000, length=80)
    model = fit_topics(corpus.counts, corpus.words, k=10)
    assert corpus.errors(model)[0].mean() < 0.08
    assert model.alpha.sum() == pytest.approx(1, rel=0.25)
    assert model.summary["warnings"] == []
    small = plant(k=10, size=900, documents=4000, length=80)
    sweep = sweep_topics(small.counts, k=[5, 8, 10, 12, 15, 20])
    assert sweep.recommended_k == 10
    assert sweep.scores["k"].to_pylist()[np.argmin(sweep.scores["perplexity"])] in (10, 12)


@pytest.mark.parametrize("passes", [0, 1, 2, 7])
def test_topics_are_numbered_by_prevalence_and_alpha_follows(passes):
    alpha = np.array([0.05, 0.4, 0.1, 0.2])
    corpus = plant(alpha=alpha, documents=4000)
    model = fit_topics(corpus.counts, corpus.words, k=4, refine_passes=passes)
    assert corpus.errors(model)[1].tolist() == [3, 0, 2, 1]
    np.testing.assert_allclose(model.prevalence, np.sort(alpha)[::-1] / alpha.sum(), atol=0.05)
    if passes > 2:
        np.testing.assert_allclose(model.alpha, np.sort(alpha)[::-1], rtol=0.25)
    assert model.summary["refine_passes"] == passes


def test_topics_that_occur_together_are_correlated():
    first = plant(alpha=[0.5, 0.5, 1e-3, 1e-3], documents=1000)
    second = plant(alpha=[1e-3, 1e-3, 0.5, 0.5], documents=1000)
    model = fit_topics(sp.vstack([first.counts, second.counts]), first.words, k=4)
    a, b, c, _ = first.errors(model)[1]
    assert model.topic_correlations[a, b] > model.topic_correlations[a, c] + 0.3
    np.testing.assert_allclose(model.topic_correlations, model.topic_correlations.T)

    def mixture(model, **options):
        return model.infer([first.words[:1] * 2], **options)["topicDistribution"][0].as_py()

    plain, leaning = mixture(model), mixture(model, solver="correlated")
    assert leaning[b] / leaning[c] > 3 * plain[b] / plain[c]
    uncorrelated = TopicModel.from_topics(model.topic_word, model.vocabulary, model.alpha)
    np.testing.assert_allclose(mixture(uncorrelated, solver="correlated"), plain, atol=1e-4)


def test_text_tokens_and_counts_in_any_order_give_the_same_topics():
    model = fit_topics(SMALL.texts, k=4)
    assert_same_topics(model, fit_topics(SMALL.tokens[::-1], k=4))
    columns = [SMALL.words.index(word) for word in model.vocabulary]
    assert_same_topics(model, fit_topics(SMALL.counts[:, columns], model.vocabulary, k=4))


def test_a_giant_document_and_a_flood_of_copies_do_no_harm():
    clean = SMALL.errors(fit_topics(SMALL.counts, SMALL.words, k=4))[0].mean()
    giant = np.random.default_rng(0).multinomial(10**6, np.full(200, 1 / 200))
    dirty = sp.vstack([SMALL.counts, sp.csr_matrix(giant), SMALL.counts[[0, 1, 2] * 200]])
    model = fit_topics(dirty, SMALL.words, k=4)
    assert SMALL.errors(model)[0].mean() < clean + 0.01
    assert model.summary["duplicate_documents"] == 600
    kept = fit_topics(dirty, SMALL.words, k=4, keep_duplicates=True)
    assert SMALL.errors(kept)[0].mean() > clean + 0.03


def test_a_footer_is_dropped_by_default_and_else_suggested_as_stop_words():
    corpus = plant(k=6, size=900, documents=3000)
    footer = ["copyright", "unsubscribe", "newsletter"]
    documents = [tokens + footer * (number % 2) for number, tokens in enumerate(corpus.tokens)]
    assert not set(footer) & set(fit_topics(documents, k=6).vocabulary)
    with pytest.warns(TopicWarning, match="copyright.*`drop_words`"):
        fit_topics([tokens + footer for tokens in corpus.tokens], k=6, max_df=1.0)


@pytest.mark.parametrize("size", [12, 20, 30])
def test_barely_more_words_than_topics(size):
    rng = np.random.default_rng(0)
    topics = 0.8 * np.eye(10, size) + 0.2 * np.pad(
        rng.dirichlet([1] * (size - 10), 10), [(0, 0), (10, 0)]
    )
    counts = rng.multinomial(50, rng.dirichlet(np.full(10, 0.1), 4000) @ topics)
    model = fit_topics(counts, k=10)
    assert np.abs(model.topic_word[:, None] - topics).sum(axis=2).min(axis=0).mean() < 0.1


def test_k_above_the_truth_is_warned_of():
    with pytest.warns(TopicWarning) as caught:
        model = fit_topics(SMALL.counts, k=9)
    assert "only about 4 distinct topics" in str(caught[0].message)
    assert model.summary["warnings"] == [str(warning.message) for warning in caught]


def test_words_found_only_alone_get_no_mass():
    model = fit_topics([*SMALL.tokens, *[["lonely"]] * 300], k=4)
    assert not model.topic_word[:, model.vocabulary.index("lonely")].any()
    assert model.summary["skipped_documents"] == 300


@given(
    st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=6), max_size=12),
    st.integers(2, 5),
    st.sampled_from([{}, {"method": "plain"}, {"refine_passes": 0}, {"projection": "sparse"}]),
)
def test_tiny_corpora_give_a_sound_model_or_our_error(documents, k, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", TopicWarning)
        try:
            model = fit_topics(documents, k=k, dimensions=16, **options)
        except InputError:
            documents = [*documents, *[list(pair) for pair in combinations("abcdefgh", 2)] * 3]
            model = fit_topics(documents, k=k, dimensions=16, **options)  # this must be enough
    np.testing.assert_allclose(model.topic_word.sum(axis=1), 1, atol=1e-5)
    assert model.topic_word.min() >= 0 < model.alpha.min()
    assert np.isfinite(model.topic_correlations).all()
    assert len(set(model.anchors)) == k


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "`k` must be a whole number from 2"),
        ({"k": 50, "min_anchor_df": 400}, r"k=50 needs 50 anchor candidates, but only \d+ words"),
        ({"k": 500}, "anchor candidates"),
        ({"density": 1.5}, "`density` must be a number above 0 and at most 1"),
        ({"dimensions": 3}, "Raise `dimensions`"),
        ({"projection": "dense"}, "one of striped"),
        ({"min_dff": 2}, "Did you mean 'min_df'"),
        ({"min_df": 10**6}, "`min_df` removes"),
    ],
)
def test_bad_options_name_cause_and_fix(options, message):
    with pytest.raises(InputError, match=message):
        fit_topics(SMALL.counts, **{"k": 4} | options)


def test_fitting_and_inference_never_import_pyspark():
    program = (
        "import sys, spark_anchor\n"
        "spark_anchor.fit_topics(['cat dog', 'dog cat', 'tax law'], k=2).infer(['cat'])\n"
        "sys.exit('pyspark' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
