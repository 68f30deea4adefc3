"""The words that the page holds: each topic's, each language's, and those of the search."""

import numpy as np

from spark_anchor.runtime.threads import chunks
from spark_anchor.text.languages import NAMES
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import rank_by_relevance, restrict_to_language, share_out_words
from spark_anchor.topics.topics import Topics

WORDS = 14  # of a topic, at each stop of the slider
WEIGHTS = [step / 10 for step in range(11)]
SEARCHABLE_WORDS = 20_000
_LEAST_SHARE_OF_A_WORD = 0.1  # that a topic needs to be found by it, unless no topic has more
_MOST_TOPICS_OF_A_WORD = 10
_WORDS_AT_ONCE = 256

Json = dict[str, object]


def list_topic_words(
    topics: Topics, vocabulary: list[str], is_allowed: np.ndarray | None = None
) -> list[Json]:
    """Return, for each topic, the words that the slider shows and each stop's places among them."""
    overall = topics.probabilities.mix(topics.prevalence).clip(1e-300)
    listed: list[Json] = []
    for topic, rankings in enumerate(rank_by_relevance(topics, WEIGHTS, WORDS)):
        words = np.unique(rankings)
        if is_allowed is not None:
            words = words[is_allowed[words]]
        chances = topics.probabilities.get_topic(topic, words)
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        words = words[order]
        chances = chances[order]
        places = {word: place for place, word in enumerate(words.tolist())}
        listed.append(
            {
                "words": [vocabulary[word] for word in places],
                "probabilities": [float(f"{chance:.3g}") for chance in chances.tolist()],
                "exclusive": (topics.prevalence[topic] * chances / overall[words])
                .round(3)
                .tolist(),
                "rankings": [
                    [places[word] for word in ranking.tolist() if word in places]
                    for ranking in rankings
                ],
            }
        )
    return listed


def list_languages(model: Model) -> list[Json]:
    """Return each language that the model tells apart, with the topics in its words alone."""
    languages = model.topics.vectors.languages if model.topics.vectors else None
    if languages is None:
        return []
    return [
        {
            "code": code,
            "name": NAMES.get(code, code).title(),
            "topics": list_topic_words(
                restrict_to_language(model.topics, code), model.vocabulary, shares > 0
            ),
        }
        for code, shares in zip(languages.codes, languages.shares.T, strict=True)
        if shares.any()
    ]


def index_words(model: Model) -> dict[str, list[int]]:
    """Return the commonest terms, each with pairs of a topic and p(topic | term) in percent."""
    overall = model.topics.probabilities.mix(model.prevalence)
    size = min(SEARCHABLE_WORDS, int(np.count_nonzero(overall)))
    commonest = np.argsort(-overall, kind="stable")[:size]
    index = {}
    for part in chunks(size, _WORDS_AT_ONCE):
        words = commonest[part]
        for word, shares in zip(words, share_out_words(model.topics, words), strict=True):
            least = min(_LEAST_SHARE_OF_A_WORD, shares.max())
            pairs = []
            for topic in np.flatnonzero(shares >= least)[:_MOST_TOPICS_OF_A_WORD].tolist():
                pairs += [topic, round(100 * float(shares[topic]))]
            index[model.vocabulary[word]] = pairs
    return index


def find_forms(model: Model, terms: set[str]) -> dict[str, str]:
    """Return the other forms of these terms, each with its term."""
    forms = list(model.reader.tokenizer.forms.to_dict())
    found = model.reader.tokenizer.find_terms(forms).to_pylist()
    return {form: term for form, term in zip(forms, found, strict=True) if term in terms}
