"""The names of topics: those that users give, and the default ones."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.settings.base import number
from spark_anchor.text.folding import fold
from spark_anchor.text.reader import Reader
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import answers as tuning

LONGEST_NAME = 200
_STEM_LETTERS = 5


class _Offer(NamedTuple):
    """A term that could be part of a topic's name."""

    topic: int
    term: str
    share: float  # p(topic | term)
    score: float


def check_topic_number(given: object, k: int) -> int:
    """Return the number of one of k topics, and refuse anything else."""
    if number(given) not in range(k):
        raise InputError(f"There is no topic {given!r}. Give a topic's number, from 0 to {k - 1}.")
    return int(number(given))


def check_name(name: object, topic: int) -> str | None:
    """Return a name with single spaces, or None for a blank one, and refuse what is no name."""
    if isinstance(name, str) and len(name) <= LONGEST_NAME:  # noqa: SIM102
        if not any("\ud800" <= letter <= "\udfff" for letter in name):
            return " ".join(name.split()) or None
    raise InputError(
        f"The name of topic {topic} must be text of at most {LONGEST_NAME} characters, "
        f"not {repr(name)[:60]}."
    )


def suggest_names(topics: Topics, reader: Reader) -> list[str]:
    """Name each topic by a few terms that are likely in it and rare outside it.

    A term names only the topic that has the most of it, while the others have more to offer.
    """
    if not reader.tokenizer.can_learn:  # Users' tables hold the labels that such models gave.
        ranked = find_likeliest_words(topics, tuning.NAME_TERMS)
        return [" ".join(reader.vocabulary[word] for word in words) for words in ranked]
    offers = _list_offers(topics, reader.vocabulary)
    owners = {offer.term: offer.topic for offer in sorted(offers, key=lambda offer: offer.share)}

    def weigh(offer: _Offer) -> float:
        is_borrowed = owners[offer.term] != offer.topic
        return offer.score * tuning.NAME_BORROWED_PENALTY if is_borrowed else offer.score

    terms: list[list[str]] = [[] for _ in range(topics.k)]
    for offer in sorted(offers, key=weigh, reverse=True):
        terms[offer.topic].append(offer.term)
    names = []
    taken: set[frozenset[str]] = set()
    for topic, own in enumerate(terms):
        parts = _choose_parts(own, taken)
        suffix = f" ({topic})" if frozenset(parts) in taken else ""
        names.append(", ".join(parts) + suffix)
        taken.add(frozenset(parts))
    return names


def name_after_categories(names: list[str], categories: list[str | None]) -> list[str]:
    """Name a category's only topic after it, and put it before the names of several."""
    topics = Counter(categories)
    named = []
    for name, category in zip(names, categories, strict=True):
        if category is not None:
            name = category if topics[category] == 1 else f"{category}: {name}"
        named.append(name)
    return named


def _list_offers(topics: Topics, vocabulary: list[str]) -> list[_Offer]:
    overall = np.maximum(topics.probabilities.mix(topics.prevalence), 1e-300)
    offers = []
    for topic, words in enumerate(find_likeliest_words(topics, tuning.NAME_CANDIDATES)):
        chances = topics.probabilities.get_topic(topic, words)
        for word, chance in zip(words.tolist(), chances, strict=True):
            share = chance * topics.prevalence[topic] / overall[word]
            score = chance * share**tuning.NAME_EXCLUSIVITY
            if len(vocabulary[word].split()) > 1:
                score *= tuning.NAME_PHRASE_BONUS
            offers.append(_Offer(topic, vocabulary[word], share, score))
    return offers


def _choose_parts(terms: list[str], taken: set[frozenset[str]]) -> list[str]:
    """Take the best terms that differ in their stems, and more if another topic has those."""
    parts: list[str] = []
    for term in terms:
        is_too_long = len(", ".join([*parts, term])) > tuning.NAME_CHARACTERS
        is_full = len(parts) >= tuning.NAME_TERMS or is_too_long
        if parts and is_full and frozenset(parts) not in taken:
            break
        if _find_stems([term]).isdisjoint(_find_stems(parts)):
            parts.append(term)
    return parts


def _find_stems(terms: list[str]) -> set[str]:
    return {word[:_STEM_LETTERS] for term in terms for word in fold(term).replace("-", " ").split()}
