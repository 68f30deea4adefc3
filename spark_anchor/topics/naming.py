"""Topics and words as users name them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, number, strings
from spark_anchor.text.lookup import Lookup
from spark_anchor.text.tokenizer import Tokenizer, fold

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

LONGEST_NAME = 200
_CANDIDATES, _TERMS, _SHORT = 10, 3, 40  # terms to choose from and to use; characters
_EXCLUSIVITY = 0.7


def renamed(names: list[str | None], changes: Any) -> list[str | None]:
    if not isinstance(changes, Mapping):
        raise InputError('Give the names by topic number, as in {0: "Trade", 3: "Navy"}.')
    result = list(names)
    for given, name in changes.items():
        topic = topic_number(given, len(names))
        result[topic] = None if name is None else checked_name(name, topic)
    return result


def topic_number(given: Any, k: int) -> int:
    if number(given) not in range(k):
        raise InputError(f"There is no topic {given!r}. Give a topic's number, from 0 to {k - 1}.")
    return int(number(given))


def checked_name(name: Any, topic: int) -> str | None:
    is_text = isinstance(name, str) and not any("\ud800" <= letter <= "\udfff" for letter in name)
    if not is_text or len(name) > LONGEST_NAME:
        raise InputError(
            f"The name of topic {topic} must be text of at most {LONGEST_NAME} characters, "
            f"not {repr(name)[:60]}."
        )
    return " ".join(name.split()) or None


def word_indices(
    vocabulary: list[str], words: str | Iterable[str] | None, tokenizer: Tokenizer
) -> list[int]:
    """A word is found in any of its forms and spellings."""
    if words is None:
        return list(range(len(vocabulary)))
    lookup, found = Lookup(vocabulary, tokenizer), []
    for word in checked("word", strings, words):
        if (index := lookup(word)) is None:
            raise InputError(f"The model does not know the word {word!r}.{lookup.why_not(word)}")
        found.append(index)
    return found


def default_names(model: "TopicModel") -> list[str]:
    """A few terms that are likely in the topic and rare outside it, with phrases favoured.

    A term names only the topic that has the most of it, while that topic has others to offer.
    """
    if model._tokenizer.terms is None:  # as release 0.1.0 named them
        return [" ".join(words) for words in model.top_words(3)]
    overall = np.maximum(model.prevalence @ model._topic_word, 1e-300)
    offers = []
    for topic, words in enumerate(model._ranked(_CANDIDATES, {})):
        for word, chance in zip(words.tolist(), model._topic_word[topic, words], strict=True):
            size = len(model.vocabulary[word].split())
            share = chance * model.prevalence[topic] / overall[word]
            offers.append((chance * share**_EXCLUSIVITY * min(size, 2) ** 1.5, share, topic, word))
    owners = {word: topic for _, _, topic, word in sorted(offers, key=lambda offer: offer[1])}
    ranked: list[list[str]] = [[] for _ in range(model.k)]
    for _, _, topic, word in sorted(
        offers, key=lambda o: -o[0] * (1 if owners[o[3]] == o[2] else 0.2)
    ):
        ranked[topic].append(model.vocabulary[word])
    names: list[str] = []
    taken: set[frozenset[str]] = set()
    for topic, terms in enumerate(ranked):
        parts: list[str] = []
        for term in terms:
            is_full = len(parts) >= _TERMS or len(", ".join([*parts, term])) > _SHORT
            if parts and is_full and frozenset(parts) not in taken:
                break
            if _stems([term]).isdisjoint(_stems(parts)):
                parts.append(term)
        names.append(", ".join(parts) + f" ({topic})" * (frozenset(parts) in taken))
        taken.add(frozenset(parts))
    return names


def _stems(terms: list[str]) -> set[str]:
    return {word[:5] for term in terms for word in fold(term).replace("-", " ").split()}
