import logging
import sys
import types

import numpy as np
import pytest

from spark_anchor import InputError, TopicModel, fit_topics, sweep_topics
from spark_anchor.topics.meaning import make_unit_rows
from tests.train.teaching.desk import SUBJECTS, encode, purity, write

TEXTS, WORDING = write(range(8), 1600)
SUBJECT = WORDING // 2


def topics_of(model, texts=TEXTS):
    return model.label(texts, min_confidence=0)["topTopic"].fillna(-1).to_numpy()


@pytest.fixture(scope="module")
def taught():
    return fit_topics(TEXTS, k=4, encoder=encode, encoder_rows=300)


def test_an_encoder_joins_wordings_that_share_no_word(taught):
    assert purity(SUBJECT, topics_of(taught)) > 0.99
    assert purity(SUBJECT, topics_of(fit_topics(TEXTS, k=4))) < 0.9


def test_the_encoder_reads_only_the_sample_and_the_vocabulary(caplog):
    read = []
    with caplog.at_level(logging.INFO, "spark_anchor"):
        model = fit_topics(
            TEXTS, k=4, encoder=lambda texts: read.extend(texts) or encode(texts), encoder_rows=100
        )
    assert len(set(read) & set(TEXTS)) == model.summary["embedded_documents"] == 100
    assert len(read) <= 100 + len(model.vocabulary) + 2
    assert "100 of 100 documents encoded" in caplog.text
    assert "would give them better labels" not in caplog.text


def test_a_taught_model_is_stored_whole_and_needs_no_encoder(taught, tmp_path):
    taught.save(tmp_path)
    loaded = TopicModel.load(tmp_path)
    assert loaded.settings["encoder"] == "a function"
    assert loaded.label(TEXTS).equals(taught.label(TEXTS))
    np.testing.assert_array_equal(loaded.topics.vectors.vectors, taught.topics.vectors.vectors)
    more, wording = write(range(8), 400)
    updated = loaded.update(more).drop_words(SUBJECTS.words(0)[0])
    assert updated.k == 4 and purity(wording // 2, topics_of(updated, more)) > 0.98
    assert len(updated.topics.vectors.idf) == len(updated.vocabulary)


def test_the_order_of_the_rows_does_not_matter(taught):
    again = fit_topics(TEXTS[::-1], k=4, encoder=encode, encoder_rows=300)
    np.testing.assert_allclose(again.topic_word, taught.topic_word, atol=1e-4)


@pytest.mark.parametrize("form", ["nans", "nones", "positions"])
@pytest.mark.parametrize("kind", ["text", "tokens"])
def test_embeddings_of_some_rows_teach_as_much(form, kind):
    some = dict(enumerate(encode(TEXTS[:400])))
    given = {
        "nans": np.vstack([*some.values(), np.full((1200, 16), np.nan)]),
        "nones": [*some.values(), *[None] * 1200],
        "positions": some,
    }[form]
    documents = TEXTS if kind == "text" else [text.split() for text in TEXTS]
    model = fit_topics(documents, k=4, embeddings=given)
    assert purity(SUBJECT, topics_of(model, documents)) > 0.97


def test_counts_can_be_taught_by_embeddings(taught):
    counts = taught.predictor.counter.count(_as_arrow(TEXTS)).known
    model = fit_topics(counts, taught.vocabulary, k=4, embeddings=encode(TEXTS))
    assert purity(SUBJECT, topics_of(model, counts)) > 0.99


def test_documents_of_one_subject_get_like_vectors_with_no_encoder(taught):
    vectors = taught.topics.vectors.embed(
        taught.predictor.counter.count(_as_arrow(TEXTS)).with_cues
    )
    cosines = vectors[:8] @ make_unit_rows(vectors[8:16]).T
    is_same = SUBJECT[:8, None] == SUBJECT[:8]
    assert cosines[is_same].min() > 0.7 > 0.2 > cosines[~is_same].max()


def test_seeds_a_consensus_and_many_topics_work_with_an_encoder():
    seeds = {"Second": SUBJECTS.words(2)[:2]}
    seeded = fit_topics(TEXTS, k=4, encoder=encode, seed_words=seeds)
    assert (seeded.label(TEXTS)["label"][SUBJECT == 1] == "Second").mean() > 0.97
    assert purity(SUBJECT, topics_of(fit_topics(TEXTS, k=4, encoder=encode, runs=2))) > 0.97
    with pytest.warns(match="topics"):
        many = fit_topics(TEXTS, k=260, encoder=encode)
    assert many.k == 260 and purity(SUBJECT, topics_of(many)) > 0.99


def test_in_an_update_an_encoder_places_a_new_wording_with_its_subject():
    old, _ = write([0, 2, 4, 6], 1200)
    model = fit_topics(old, k=4, encoder=encode)
    new, wording = write([0, 2, 3, 4, 6, 8], 600)
    updated = model.update(new, encoder=encode)
    found = updated.label(new)["topicId"]
    assert (found[wording == 3] == found[wording == 2].mode()[0]).mean() > 0.95
    # A subject that is really new still gets its topic.
    assert updated.summary["new_topic_ids"] == [found[wording == 8].mode()[0]]
    assert len(model.update(new).summary["new_topic_ids"]) == 2
    place = updated.vocabulary.index(SUBJECTS.words(3)[0])
    assert updated.topics.vectors.vectors[place].any()


def test_subjects_are_found_across_languages_and_read_in_each():
    frames = "the {} of this is with {} and that", "der {} und die ist nicht mit {} das"
    texts = [
        frames[own % 2].format(*text.split(" ", 1))
        for text, own in zip(TEXTS, WORDING, strict=True)
    ]
    model = fit_topics(texts, k=4, encoder=encode, language=["en", "de"])
    found = topics_of(model, texts)
    assert purity(SUBJECT, found) > 0.99 and model.summary["warnings"] == []
    for wording, language in ((0, "en"), (1, "German")):
        shown = model.top_words(5, language=language)[found[0]]
        assert set(shown) <= set(SUBJECTS.words(wording))
    with pytest.raises(InputError, match=r"no words of 'fr'. Give one of en, de"):
        model.top_words(language="fr")


def test_a_fit_of_short_texts_recommends_an_encoder_once(caplog):
    fit_topics(TEXTS, k=8)
    assert caplog.text.count("encoder would") == 1 and "all-MiniLM-L6-v2" in caplog.text
    caplog.clear()
    fit_topics(
        [" ".join(TEXTS[row::8][:200][at : at + 10]) for row in range(8) for at in range(40)], k=8
    )
    assert "encoder" not in caplog.text


def test_a_missing_package_or_model_is_refused_before_any_work(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "spark_anchor")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"pip install 'spark-anchor\[encoder\]'"):
        fit_topics(TEXTS, k=4, encoder="some-model")

    def load(name):
        raise OSError(f"{name} is no folder\nand more")

    package = types.SimpleNamespace(SentenceTransformer=load, disable_progress_bar=lambda: None)
    for name in ("sentence_transformers", "transformers.utils.logging"):
        monkeypatch.setitem(sys.modules, name, package)
    with pytest.raises(InputError, match=r"cannot be loaded \(some-model is no folder\). Give"):
        fit_topics(TEXTS, k=4, encoder="some-model")
    assert "Counting" not in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": 3}, "name or folder"),
        ({"encoder": lambda texts: [1, 2, 3]}, "no row of numbers for each"),
        ({"encoder": lambda texts: np.full((len(texts), 4), np.nan)}, "missing or infinite"),
        ({"encoder": encode, "refine_passes": 0}, "need passes"),
        ({"encoder": encode, "embeddings": np.ones((1600, 4))}, "not both"),
        ({"encoder_rows": 100}, "nothing to apply to"),
        ({"embeddings": np.ones((5, 4))}, "has 5 items"),
        ({"embeddings": {0: [1, 2]}}, "Only 1 rows have an embedding"),
        ({"embeddings": [np.ones(2 + row % 2) for row in range(1600)]}, "2 or 3 numbers each"),
        ({"embeddings": [["a", "b"]] * 1600}, "vector of numbers"),
    ],
)
def test_faulty_teaching_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit_topics(TEXTS, k=4, **options)


def test_a_sweep_refuses_an_encoder():
    with pytest.raises(InputError, match="Leave out `encoder`"):
        sweep_topics(TEXTS, k=[2, 4], encoder=encode)


def _as_arrow(texts):
    import pyarrow as pa

    return pa.array(texts, pa.large_string())
