import warnings
from functools import cache

import numpy as np
import pytest

from spark_anchor import (
    InputError,
    TopicModel,
    TopicWarning,
    fit_topics,
    merge_sketches,
    sketch_documents,
)
from tests.planted import assert_same_topics, plant

CORPUS = plant()
TEXTS = CORPUS.texts
SMALL = {"dimensions": 256}


@cache
def part(start, stop, **options):
    return sketch_documents(TEXTS[start:stop], **SMALL | options)


def assert_same_sketch(one, other):
    assert (one.vocabulary, one.summary) == (other.vocabulary, other.summary)
    ours, theirs = one.body, other.body
    for name in ours.words.column_names[1:]:
        np.testing.assert_allclose(ours.words[name], theirs.words[name], rtol=1e-9, err_msg=name)
    for name in ("products", "middle"):
        expected = getattr(theirs, name)
        np.testing.assert_allclose(getattr(ours, name), expected, atol=1e-5 * abs(expected).max())
    assert (ours.sample.counts != theirs.sample.counts).nnz == 0
    assert ours.sample.limit == theirs.sample.limit


@pytest.mark.parametrize("projection", ["striped", "fixed", "sparse", "gaussian"])
def test_with_the_same_vocabulary_a_merge_equals_a_sketch_of_everything(projection):
    ragged = [text[: 60 + 7 * number % 200] for number, text in enumerate(TEXTS[:600])]
    whole = sketch_documents(
        ragged, projection=projection, dimensions=64, density=0.1, sample_memory=0.02, min_df=3
    )
    cuts = ragged[:2], ragged[2:250], ragged[250:]
    parts = [sketch_documents(cut, like=whole, same_vocabulary=True) for cut in cuts]
    assert_same_sketch(merge_sketches(parts), whole)
    assert 0 < whole.summary["sample_documents"] < 300


def test_a_merge_takes_the_union_of_the_words_in_any_order():
    a, b, c = (part(*rows, sample_memory=0.02) for rows in ((0, 3), (3, 200), (200, 400)))
    assert set(a.vocabulary) - set(b.vocabulary) and set(b.vocabulary) - set(c.vocabulary)
    whole = part(0, 400, sample_memory=0.02)
    assert_same_sketch(merge_sketches([merge_sketches([a, b]), c]), whole)
    assert_same_sketch(merge_sketches([c, merge_sketches([b, a])]), whole)


def test_a_merge_can_be_held_to_the_most_frequent_words():
    merged = merge_sketches([part(0, 700), part(700, 1500)], vocab_size=60)
    assert merged.vocabulary == part(0, 1500).vocabulary[:60]
    direct = fit_topics(TEXTS, k=4, vocab_size=60, max_df=1.0)
    found = fit_topics(sketch=merged, k=4, max_df=1.0)
    assert_same_topics(found, direct)


@pytest.mark.parametrize("options", [{}, {"min_df": 30, "max_df": 0.2}, {"refine_passes": 3}])
def test_a_fit_filters_the_sketch_as_it_would_the_documents(options):
    direct = fit_topics(TEXTS, k=4, **options)
    for documents in (None, TEXTS):
        found = fit_topics(documents, sketch=part(0, 1500), k=4, **options)
        assert found.vocabulary == direct.vocabulary
        assert CORPUS.errors(found)[0] == pytest.approx(CORPUS.errors(direct)[0], abs=0.03)
        assert found.summary["tokens"] == pytest.approx(direct.summary["tokens"], rel=1e-3)


@pytest.mark.parametrize("method", ["rectified", "plain"])
def test_a_sketch_alone_gives_the_topics(method):
    options = {"method": method, "projection": "striped", "max_df": 1.0}
    sketch = sketch_documents(TEXTS, sample_memory=1e-6, **options)
    assert sketch.summary["sample_documents"] == 0
    found = fit_topics(sketch=sketch, k=4, refine_passes=0)
    direct = fit_topics(TEXTS, k=4, refine_passes=0, **options)
    assert CORPUS.errors(found)[0] == pytest.approx(CORPUS.errors(direct)[0], abs=0.03)
    with pytest.raises(InputError, match="no document to refine on"):
        fit_topics(sketch=sketch, k=4, refine_passes=1)


def test_seven_parts_and_a_sample_of_under_half_are_within_3_percent_of_a_full_fit():
    corpus = plant(k=10, size=3000, documents=3000, length=60, anchor=0.01)
    train, test = corpus.tokens[:2400], corpus.tokens[2400:]
    cuts = [0, 5, 400, 800, 1200, 1600, 2000, 2400]
    parts = [sketch_documents(train[cuts[n] : cuts[n + 1]], sample_memory=0.3) for n in range(7)]
    merged = merge_sketches(parts)
    assert len({len(each.vocabulary) for each in parts}) == 7
    assert merged.summary["sample_documents"] < len(train) / 3
    found, direct = fit_topics(sketch=merged, k=10), fit_topics(train, k=10)
    assert found.vocabulary == direct.vocabulary
    assert found.evaluate(test).perplexity < 1.03 * direct.evaluate(test).perplexity


def test_words_that_the_refining_documents_lack_still_find_their_topic():
    new = CORPUS.words[0]
    some = [text for text in TEXTS if new not in text]
    model = fit_topics(some, sketch=part(0, 1500), k=4, max_df=1.0)
    topic = CORPUS.errors(model)[1][0]
    shares = model.topic_word[:, model.vocabulary.index(new)]
    assert shares[topic] == pytest.approx(0.04, rel=0.25) and shares[topic] > 0.7 * shares.sum()


def test_counts_keep_their_columns_and_are_matched_by_name():
    counts, words = CORPUS.counts, CORPUS.words
    first = sketch_documents(counts[:700], words, **SMALL)
    rest = sketch_documents(counts[700:, ::-1], words[::-1], like=first, same_vocabulary=True)
    merged = merge_sketches([first, rest])
    assert_same_sketch(merged, sketch_documents(counts, words, **SMALL))
    assert_same_topics(fit_topics(sketch=merged, k=4), fit_topics(counts, words, k=4))
    for documents in (None, counts):
        filtered = fit_topics(documents, sketch=merged, k=4, min_df=50)
        assert filtered.vocabulary == words
        assert np.array_equal(filtered.topic_word.any(axis=0), merged.document_frequencies >= 50)


def test_like_copies_the_tokeniser_from_a_sketch_or_a_model(tmp_path):
    (tmp_path / "stop.txt").write_text(CORPUS.words[0])
    options = {"stop_words": tmp_path / "stop.txt", "language": "de", "seed": 7}
    sketch, model = sketch_documents(TEXTS, **options, **SMALL), fit_topics(TEXTS, k=4, **options)
    model.save(tmp_path / "model")
    (tmp_path / "stop.txt").unlink()
    texts = [f"{CORPUS.words[0]} und the {text} zebra" for text in TEXTS[:50]]
    for like in (sketch, tmp_path / "model"):
        found = sketch_documents(texts, like=like, language="German")
        assert "zebra" in found.vocabulary and not {"und", CORPUS.words[0]} & {*found.vocabulary}
        assert found.settings["seed"] == 7
        assert fit_topics(texts, sketch=found, k=2).infer(["und"])["unknownTokens"][0].as_py() == 0


def test_sketches_like_one_model_merge_exactly_whatever_their_lengths():
    texts = [*TEXTS[:100], *(" ".join(TEXTS[n : n + 9]) for n in range(100, 200))]
    for model in (fit_topics(TEXTS, k=4), TopicModel.from_topics(CORPUS.topics, CORPUS.words)):
        options = {"like": model, "same_vocabulary": True, **SMALL}
        halves = [sketch_documents(half, **options) for half in (texts[:100], texts[100:])]
        assert_same_sketch(merge_sketches(halves), sketch_documents(texts, **options))
        assert halves[0].vocabulary == model.vocabulary


def test_a_fit_may_add_stop_words(tmp_path):
    (tmp_path / "stop.txt").write_text(CORPUS.words[0])
    model = fit_topics(sketch=part(0, 1500), k=4, stop_words=tmp_path / "stop.txt")
    assert_same_topics(model, fit_topics(TEXTS, k=4, stop_words=tmp_path / "stop.txt"))
    assert CORPUS.words[0] in set(part(0, 1500).vocabulary) - set(model.vocabulary)


def test_a_second_language_found_on_one_day_only_is_merged_with_a_warning():
    english = "the of and to in that it was for with this they have not from but"
    german = "der die und nicht ist ein eine auch auf mit sich von den das aber wenn noch nur oder "
    german += "wir sie ich zu bei nach wie"
    one = sketch_documents([f"{english} {text} nicht" for text in TEXTS[:200]], **SMALL)
    mixed = [f"{german if n % 4 == 0 else english} {TEXTS[n]}" for n in range(200, 400)]
    two = sketch_documents(mixed, **SMALL)
    with pytest.warns(TopicWarning, match="languages found .* de, en"):
        merged = merge_sketches([one, two])
    model = fit_topics(sketch=merged, k=4, max_df=1.0)
    assert model.infer([german, f"{english} nicht"])["knownTokens"].to_pylist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": 128}, "`dimensions` 256, and sketch 2 has `dimensions` 128"),
        ({"seed": 1}, "`seed` 1"),
        ({"method": "plain"}, "`method` plain"),
        ({"projection": "fixed"}, "`projection` fixed"),
        ({"density": 0.5}, "`density` 0.5"),
        ({"keep_duplicates": True}, "no `keep_duplicates`"),
        ({"language": "de"}, "`language` de"),
        ({"stop_words": "none"}, "stop words"),
    ],
)
def test_different_settings_are_refused_by_merge_like_and_fit(options, message):
    with pytest.raises(InputError, match=f"different settings.*{message}"):
        merge_sketches([part(0, 100), part(100, 200, **options)])
    flag = f"Leave out `{next(iter(options))}`"
    with pytest.raises(InputError, match=flag):
        sketch_documents(TEXTS[:9], like=part(0, 100), **options)
    with pytest.raises(InputError, match=flag):
        fit_topics(sketch=part(0, 100), k=2, **options)


def test_the_same_documents_twice_are_refused_and_an_overlap_is_warned_of():
    a, b = part(0, 100), part(100, 200)
    again = sketch_documents(TEXTS[:100][::-1], **SMALL)
    for sketches in ([a, a], [a, b, again], [merge_sketches([a, b]), b]):
        with pytest.raises(InputError, match="counted twice"):
            merge_sketches(sketches)
    with pytest.warns(TopicWarning, match="About 50% of the documents in sketch 2"):
        merge_sketches([a, part(50, 150)])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert merge_sketches([a, part(98, 200)]).summary["documents"] == 202


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sketch_documents([]), "no documents"),
        (lambda: sketch_documents(["one", None]), "None of the 2 documents"),
        (lambda: sketch_documents(TEXTS, projection="none"), "needs a projection"),
        (lambda: sketch_documents(TEXTS, same_vocabulary=True), "Add `like`"),
        (lambda: sketch_documents(TEXTS, like="nowhere"), "no sketch or model"),
        (lambda: sketch_documents(TEXTS, like=part(0, 9), stop_words="de"), "give it to the fit"),
        (lambda: sketch_documents(TEXTS, k=3), "no option 'k'"),
        (lambda: merge_sketches([]), "nothing to merge"),
        (lambda: merge_sketches("a path"), "Give a list"),
        (lambda: merge_sketches([3]), "not a int"),
        (lambda: fit_topics(k=4), "no documents"),
        (lambda: fit_topics(sketch=part(0, 9), k=300, refine_passes=0), "256 dimensions"),
        (lambda: fit_topics(["other words"], sketch=part(0, 100), k=2), "None of the 1 doc"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
