"""Tokeniser 1 reads as it did, and sketches of both versions merge."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from spark_anchor import CorpusSketch, InputError, fit_topics, merge_sketches, sketch_documents
from spark_anchor.formats.tokenizer import read_tokenizer, write_tokenizer
from spark_anchor.text.reader import Reader
from tests.text.prose import prose

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
HERE = Path(__file__).parent
SMALL = {"dimensions": 64}


def tokens(sketch):
    return dict(zip(sketch.vocabulary, sketch.body.words["tokens"].to_pylist(), strict=True))


@pytest.mark.parametrize("case", json.loads((HERE / "version-1.json").read_text("utf-8")))
def test_version_1_gives_what_release_0_1_gave(case):
    tokenizer = read_tokenizer(case["tokenizer"])
    bags = Reader(tokenizer).read_bags(pa.array([case["text"]]))
    assert (
        dict(zip(bags.words.to_pylist(), bags.counts.toarray()[0], strict=True)) == case["counts"]
    )
    assert write_tokenizer(tokenizer)["version"] == 1


def test_days_agree_on_phrases_forms_and_spellings():
    first = sketch_documents(prose(300), **SMALL)
    texts = [text.replace("rocket ", "Rockets ") for text in prose(300, seed=1)]
    texts = [text.replace("New York", "York, new") for text in texts]
    second = sketch_documents(
        [*texts, *(f"Lehman Brothers {text}" for text in prose(12, 2))], **SMALL
    )
    merged = merge_sketches([first, second])
    assert merged.tokenizer == merge_sketches([second, first]).tokenizer
    one, two, both = map(tokens, (first, second, merged))
    assert both["Rockets"] == one["rocket"] + two["Rockets"]
    assert both["Bank of England"] == one["Bank of England"] + two["Bank of England"]
    assert both["Lehman Brothers"] == 12  # the first day had neither word
    assert "New York" not in both and both["York"] == 204
    model = fit_topics(sketch=merged, k=3)
    assert len(set(model.infer(prose(3))["topTopic"].to_pylist())) == 3
    assert model.infer(texts)["unknownTokens"].to_numpy().sum() == 0


def test_like_keeps_the_phrases_and_spellings():
    first = sketch_documents(prose(300), **SMALL)
    second = sketch_documents(["new york ROCKETS, Comets and a comet, Comets"], like=first)
    assert tokens(second) == {"New York": 1, "rocket": 1, "Comets": 3}
    with pytest.raises(InputError, match="cannot be changed now"):
        sketch_documents(prose(9), like=first, lemmas=False)


@pytest.mark.parametrize("is_like", [False, True])
def test_a_new_day_merges_with_a_sketch_of_release_0_1(is_like):
    old = CorpusSketch.load(HERE / "sketch-0.1.0")  # of prose(300)
    new = sketch_documents(prose(300, seed=1), like=old if is_like else None, **SMALL)
    model = fit_topics(sketch=merge_sketches([old, new]), k=3, align_to=fit_topics(sketch=old, k=3))
    assert model.summary["new_topic_ids"] == []
    assert ("NASA" in model.vocabulary, "rockets" in model.vocabulary) == (not is_like, is_like)
    found = model.infer(prose(90, seed=2))
    assert found["unknownTokens"].to_numpy().sum() == 0
    topics = found["topTopic"].to_numpy()
    assert np.array_equal(topics, np.tile(topics[:3], 30)) and len(set(topics)) == 3
