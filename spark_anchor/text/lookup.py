"""Find a user's word in a vocabulary, or else the reason that it is not there."""

from collections.abc import Iterable

from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.base import checked, strings
from spark_anchor.text.arrays import as_list, as_strings
from spark_anchor.text.folding import fold
from spark_anchor.text.forms import add_forms
from spark_anchor.text.reader import Reader
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.tokenizer import Tokenizer

_STOP_WORD = "a stop word"
_BY_REQUEST = "left out by request (drop_words or stop_words)"


def explain_dropped_words(tokenizer: Tokenizer, vocabulary: Iterable[str]) -> dict[str, str]:
    """Return each word that is known to be left out, with the first cause that applies."""
    causes: list[tuple[str, Iterable[str]]] = [(_BY_REQUEST, tokenizer.drop_words)]
    causes += [(cause, words.split("\n")) for cause, words in tokenizer.dropped.items()]
    for code, words in tokenizer.stop_lists.items():
        causes.append((f"{_STOP_WORD} in documents in {code}", words))
    causes.append((_STOP_WORD, tokenizer.stop_words))
    known = set(vocabulary)
    found: dict[str, str] = {}
    for cause, dropped in causes:
        for word in dropped:
            if word not in known:
                found.setdefault(word, cause)
    return found


def require_words(reader: Reader, words: str | Iterable[str]) -> list[int]:
    """Return each word's place in the vocabulary, and refuse one that is not there in any form."""
    lookup = Lookup(reader)
    places = []
    for word in checked("word", strings, words):
        place = lookup.find(word)
        if place is None:
            raise InputError(f"The model does not know the word {word!r}.{lookup.explain(word)}")
        places.append(place)
    return places


class Lookup:
    """Finds words in a reader's vocabulary, in any of their forms and spellings."""

    def __init__(self, reader: Reader):
        self._reader = reader
        self._tokenizer = reader.tokenizer
        self._places = {term: place for place, term in enumerate(reader.vocabulary)}

    def find(self, word: str) -> int | None:
        """Return a word's place. One that occurs only in phrases stands for the first of them."""
        if word in self._places:
            return self._places[word]
        terms = self._list_possible_terms(word)
        for term in terms:
            if term in self._places:
                return self._places[term]
        if self._tokenizer.is_stop(as_strings(terms)).any():
            return None
        own_keys = set(as_list(self._tokenizer.find_keys(terms)))
        phrases = set(self._tokenizer.phrases)
        for place, key in enumerate(self._reader.keys):
            if key in phrases and not own_keys.isdisjoint(key.split()):
                return place
        return None

    def explain(self, word: str) -> str:
        """Say why a word was not found, in sentences to follow one that names it."""
        vocabulary = self._reader.vocabulary
        dropped = explain_dropped_words(self._tokenizer, vocabulary)
        terms = self._list_possible_terms(word)
        for term in (word, *terms):
            if term in dropped:
                return f" It is {dropped[term]}; --keep-words keeps it."
        if self._tokenizer.is_stop(as_strings(terms)).any():
            return f" It is {_BY_REQUEST}."
        if self._tokenizer.from_text:
            read = scan_words([word], Tokenizer())
            if len(read.tokens) > 1:
                return " It is read as several words; --phrases or --keep-words makes it one."
            if not read.spellings.is_word[read.tokens].any():
                return " It lacks a letter or a second character; --keep-words keeps it."
        hint = suggestion(terms[0], vocabulary) or suggestion(word, vocabulary)
        return f"{hint} It was absent from the documents, or too rare for --min-df."

    def _list_possible_terms(self, word: str) -> list[str]:
        """Return the terms that a word may mean, the likeliest first."""
        tokenizer = self._tokenizer
        word = " ".join(word.split())
        terms = [*as_list(tokenizer.find_terms([word])), fold(word)]
        if terms[0] in self._places:
            return terms
        if word.count("'") == 1:  # Reading drops an elided article or a possessive.
            terms += as_list(self._reader.read_bags(as_strings([word])).words)
        terms += as_list(tokenizer.find_terms([word.upper()]))
        if "forms" in tokenizer.learns:  # It may be a form that the corpus did not have.
            parts = word.replace("_", " ").split()
            usual = dict(zip(as_list(tokenizer.fold(parts)), parts, strict=True))
            wider = add_forms(tokenizer, usual, set(self._reader.keys))
            terms += as_list(wider.find_terms([word]))
        return terms
