import numpy as np
import pytest

from spark_anchor import InputError, TopicModel, fit_topics
from tests.planted import plant

CORPUS = plant(k=5, size=300, documents=3000)


def likeliest(corpus, topic):
    """Its three likeliest words among those that no other topic uses much."""
    own = corpus.topics[topic] * (corpus.topics[topic] > 0.99 * corpus.topics.sum(axis=0))
    return [corpus.words[word] for word in np.argsort(-own)[:3]]


@pytest.mark.parametrize("options", [{}, {"refine_passes": 0}, {"method": "plain"}])
def test_seeded_topics_keep_name_and_subject_and_the_rest_are_found(options, tmp_path):
    seeds = tmp_path / "seeds.txt"
    lines = f"# two\nSea life: {', '.join(likeliest(CORPUS, 3)).upper()}\n\n{CORPUS.words[1]}\n"
    seeds.write_text(lines, encoding="utf-8-sig")
    fit_topics(CORPUS.counts, CORPUS.words, k=5, seed_words=seeds, **options).save(tmp_path / "m")
    model = TopicModel.load(tmp_path / "m")
    errors, matched = CORPUS.errors(model)
    assert errors.max() < (0.4 if options else 0.1)
    assert model.topic_names[matched[3]] == "Sea life"
    assert model.anchors[matched[1]] == CORPUS.words[1]
    fit_topics(CORPUS.counts, CORPUS.words, **model.settings)  # the record can be replayed


def test_seeds_bring_out_a_topic_in_a_fifth_of_a_percent_of_the_text():
    corpus = plant(k=9, size=1500, documents=8000, alpha=[0.1] * 8 + [0.0016], spread=0.03)
    unseeded = fit_topics(corpus.counts, corpus.words, k=6)
    assert np.abs(unseeded.topic_word - corpus.topics[8]).sum(axis=1).min() > 1.5
    model = fit_topics(corpus.counts, corpus.words, k=6, seed_words={"rare": likeliest(corpus, 8)})
    found = model.topic_word[model.topic_names.index("rare")]
    assert np.abs(found - corpus.topics[8]).sum() < 0.8


def test_two_topics_may_share_a_seed():
    shared = CORPUS.words[np.argmax(CORPUS.topics[:2].min(axis=0))]
    seeds = {"one": [CORPUS.words[0], shared], "two": [CORPUS.words[1], shared]}
    model = fit_topics(CORPUS.counts, CORPUS.words, k=5, seed_words=seeds)
    assert [model.topic_names[t] for t in CORPUS.errors(model)[1][:2]] == ["one", "two"]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ([["zqbbbb"]], "'zqbbbb' is not. Did you mean 'zqbbb'"),
        ({"empty": []}, "'empty' has no words"),
        ([["zqbbb"]] * 6, "holds 6 topics, but k=5"),
        ("no-such-file.txt", "Cannot read `seed_words`"),
        (3, "must be a file"),
    ],
)
def test_bad_seeds(seeds, message):
    with pytest.raises(InputError, match=message):
        fit_topics(CORPUS.counts, CORPUS.words, k=5, seed_words=seeds)
