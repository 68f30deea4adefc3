"""A user's word as a term of a vocabulary, or else the reason that it is none."""

from collections.abc import Iterable

from spark_anchor.errors import suggestion
from spark_anchor.text.folding import fold, fold_words
from spark_anchor.text.learning import with_forms
from spark_anchor.text.terms import strings
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import is_word, read_words

STOP_WORD, BY_REQUEST = "a stop word", "left out by request (drop_words or stop_words)"


def dropped_words(tokenizer: Tokenizer, vocabulary: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    if terms := tokenizer.terms:
        found = dict.fromkeys(terms.drop_words, BY_REQUEST)
        for cause, words in terms.dropped.items():
            found |= {word: cause for word in words.split("\n") if word not in found}
        for code, listed in terms.stop_lists.items():
            found |= {w: f"{STOP_WORD} in documents in {code}" for w in listed if w not in found}
    found |= {word: STOP_WORD for word in tokenizer.stop_words if word not in found}
    known = set(vocabulary)
    return {word: cause for word, cause in found.items() if word not in known}


class Lookup:
    def __init__(self, vocabulary: list[str], tokenizer: Tokenizer):
        self._vocabulary, self._tokenizer = vocabulary, tokenizer
        self._index = {word: number for number, word in enumerate(vocabulary)}

    def __call__(self, word: str) -> int | None:
        """A word that occurs only in phrases stands for the first of them."""
        if word in self._index:
            return self._index[word]
        for term in (terms := self._candidates(word)):
            if term in self._index:
                return self._index[term]
        if not self._tokenizer.terms or self._tokenizer.stops(strings(terms)).true_count:
            return None
        own = set(self._tokenizer.keys(strings(terms)).to_pylist())
        keys = self._tokenizer.keys(strings(self._vocabulary)).to_pylist()
        phrases = set(self._tokenizer.terms.phrases)
        holders = (n for n, key in enumerate(keys) if key in phrases and own & set(key.split()))
        return next(holders, None)

    def why_not(self, word: str) -> str:
        """Sentences to follow one that names the word."""
        dropped, terms = dropped_words(self._tokenizer, self._vocabulary), self._candidates(word)
        if cause := next((dropped[term] for term in (word, *terms) if term in dropped), None):
            return f" It is {cause}; --keep-words keeps it."
        if self._tokenizer.stops(strings(terms)).true_count:
            return f" It is {BY_REQUEST}."
        if self._tokenizer.terms and self._tokenizer.terms.from_text:
            read = read_words(strings([word]))
            if len(read.tokens) > 1:
                return " It is read as several words; --phrases or --keep-words makes it one."
            if not is_word(read.folded.take(read.tokens)).any():
                return " It lacks a letter or a second character; --keep-words keeps it."
        hint = suggestion(terms[0], self._vocabulary) or suggestion(word, self._vocabulary)
        return f"{hint} It was absent from the documents, or too rare for --min-df."

    def _candidates(self, word: str) -> list[str]:
        tokenizer, word = self._tokenizer, " ".join(word.split())
        found = [*tokenizer.terms_of([word]).to_pylist(), fold(word)]
        if tokenizer.terms and found[0] not in self._index:
            found += tokenizer(strings([word])).words.to_pylist() * (word.count("'") == 1)
            found += tokenizer.terms_of([word.upper()]).to_pylist()
            if "forms" in tokenizer.terms.learns:  # a form that the corpus did not have
                parts = word.replace("_", " ").split()
                folded = fold_words(strings(parts), tokenizer.languages).to_pylist()
                keys = set(tokenizer.keys(strings(self._vocabulary)).to_pylist())
                wider = with_forms(tokenizer, dict(zip(folded, parts, strict=True)), keys)
                found += wider.terms_of([word]).to_pylist()
        return found
