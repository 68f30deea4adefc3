"""Find the phrases that a topic's own documents use, such as "card has not arrived".

People share models, so a phrase must not give a document away. It consists of the topic's likeliest
terms and of a language's stop words, so it has no rare word and no loose number. And several
documents have it word for word, none of which is a near-copy of another.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.text.arrays import is_among
from spark_anchor.text.cutting import HYPHEN
from spark_anchor.text.hashes import hash_runs
from spark_anchor.text.languages import load_common_words
from spark_anchor.text.phrases import has_order
from spark_anchor.text.reader import Reader
from spark_anchor.text.repeats import mark_later_copies, sign_texts
from spark_anchor.text.words import Words
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import naming as tuning

# The scanner drops a possessive, and no space follows an elision such as l'eau.
_BETWEEN_WORDS = r"(?:['’]s?)?[ \t\n-]{0,2}"
_OPENERS = "how", "wie", "hoe", "hur"  # These belong to the term after them, as in "how long".
_CHECKED_DOCUMENTS = 50  # The usual wording of a phrase is looked up in so many.
_NO_TOPIC = -1  # of a near-copy, which counts for no phrase
_TOPIC_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # It mixes a topic's number into a hash.


class Phrase(NamedTuple):
    """A run of words that several documents of one topic have."""

    words: list[str]  # as one of those documents spells them
    terms: list[str]
    documents: np.ndarray  # the numbers of the texts that have it
    share: float  # of the topic's documents
    wholeness: float  # from 0 if one word always comes before or after it, to 1


@dataclass(frozen=True)
class _Terms:
    """The occurrences of terms that are among the likeliest of their document's topic."""

    columns: np.ndarray
    starts: np.ndarray  # each one's first token
    ends: np.ndarray  # and the token after its last


class _Runs(NamedTuple):
    """Runs of consecutive terms, with one entry in each array for each occurrence."""

    starts: np.ndarray  # each one's first token
    firsts: np.ndarray  # the places of its first term
    lasts: np.ndarray  # and of its last, in `_Terms`


class PhraseBook:
    """The phrases of each topic in some texts."""

    def __init__(
        self,
        topics: Topics,
        reader: Reader,
        texts: pa.Array,
        heads: Sequence[np.ndarray],
        least_documents: int,
    ):
        """Read the texts. `heads` has, for each topic, the columns of the terms to use."""
        self._texts = texts
        self._vocabulary = reader.vocabulary
        self._least_documents = least_documents
        self._phrases: list[list[Phrase]] = [[] for _ in range(topics.k)]
        with reader.read(texts) as reading:
            words, units = reading
            if not has_order(words):
                return
            columns = reader.find_columns(units)
            owners = topics.one_topic_scores.find_topics(reader.count_units(units).known)
            owners[mark_later_copies(sign_texts(words))] = _NO_TOPIC
            is_head = _mark_heads(heads, owners[words.documents[units.starts]], columns)
            starts = units.starts[is_head].astype(np.int64)
            terms = _Terms(columns[is_head], starts, starts + units.lengths[is_head])
            is_content = np.zeros(len(words.tokens), bool)
            is_content[units.starts] = True
            is_content[units.starts + units.lengths - 1] = True
            is_link = _mark_links(words, reader)[words.tokens] & ~is_content
            is_opener = is_among(words.spellings.folded, _OPENERS)[words.tokens] & is_link
            runs = _add_openers(_find_runs(words, terms, is_link), words, is_opener)
            for topic, phrase in self._gather(words, terms, runs, owners, is_link & ~is_opener):
                self._phrases[topic].append(phrase)

    def list_phrases(self, topic: int) -> list[Phrase]:
        """Return a topic's phrases."""
        return self._phrases[topic]

    def write(self, phrase: Phrase) -> str | None:
        """Return a phrase as its documents write it, or None if too few agree."""
        pattern = _BETWEEN_WORDS.join(re.escape(word).replace("'", "['’]") for word in phrase.words)
        search = re.compile(pattern, re.IGNORECASE).search
        texts = self._texts.take(phrase.documents[:_CHECKED_DOCUMENTS]).cast(pa.large_binary())
        matches = (search(text.decode(errors="replace")) for text in texts.to_pylist())
        wordings = Counter(" ".join(match[0].split()) for match in matches if match)
        if wordings.total() < min(self._least_documents, _CHECKED_DOCUMENTS):
            return None
        capitalized = [term for term in phrase.terms if not term.islower()]

        def rate(text: str) -> tuple[bool, int, int]:
            return not text.isupper(), sum(term in text for term in capitalized), wordings[text]

        usual = max(sorted(wordings), key=rate)
        if usual.isupper() and not capitalized:
            return usual.lower()
        # A capital that only starts a sentence is no part of the phrase.
        is_title = any(word.istitle() and word != "I" for word in usual.split()[1:])
        if phrase.terms[0].islower() and usual[1:2].islower() and not is_title:
            return usual[0].lower() + usual[1:]
        return usual

    def _gather(
        self, words: Words, terms: _Terms, runs: _Runs, owners: np.ndarray, is_link: np.ndarray
    ) -> Iterator[tuple[int, Phrase]]:
        """Yield the runs that enough documents of one topic have, each with that topic."""
        starts = runs.starts
        if len(starts) == 0:
            return
        ends = terms.ends[runs.lasts]
        documents = words.documents[starts]
        hashes = hash_runs(words.spellings.hashes, words.tokens, starts, ends - starts)
        hashes += owners[documents].astype(np.uint64) * _TOPIC_FACTOR
        _, examples, groups = np.unique(hashes, return_index=True, return_inverse=True)
        holders = _tally(groups, documents)
        before, after = _find_neighbours(words, starts, ends, is_link)
        cut_short = np.maximum(_count_commonest(groups, before), _count_commonest(groups, after))
        wholeness = 1 - cut_short / np.bincount(groups)
        sizes = np.bincount(owners[owners != _NO_TOPIC])
        for group in np.flatnonzero(np.diff(holders.indptr) >= self._least_documents):
            run = examples[group]
            topic = int(owners[documents[run]])
            own = holders.indices[holders.indptr[group] : holders.indptr[group + 1]]
            spelt = words.spellings.written.take(words.tokens[starts[run] : ends[run]])
            columns = terms.columns[runs.firsts[run] : runs.lasts[run] + 1]
            named = [self._vocabulary[column] for column in columns]
            share = len(own) / sizes[topic]
            yield topic, Phrase(spelt.to_pylist(), named, own, share, wholeness[group])


def _mark_heads(heads: Sequence[np.ndarray], owners: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return which of the terms in these columns are in the heads of these topics."""
    listed = np.concatenate([head.astype(np.int64) + (at << 32) for at, head in enumerate(heads)])
    return np.isin((owners.astype(np.int64) << 32) + columns, listed)


def _mark_links(words: Words, reader: Reader) -> np.ndarray:
    """Return which spellings are links: stop words, apart from those that the user left out."""
    tokenizer = reader.tokenizer
    common = frozenset().union(*map(load_common_words, tokenizer.languages))
    return is_among(words.spellings.folded, sorted(common.difference(tokenizer.drop_words)))


def _find_runs(words: Words, terms: _Terms, is_link: np.ndarray) -> _Runs:
    """Return the runs that have nothing but links between their terms."""
    others = np.r_[0, np.cumsum(~is_link, dtype=np.int32)]
    breaks = np.r_[0, np.cumsum(words.gaps > HYPHEN, dtype=np.int32)]
    is_joined = others[terms.starts[1:]] == others[terms.ends[:-1]]
    is_joined &= breaks[terms.starts[1:] + 1] == breaks[terms.ends[:-1]]
    is_joined = np.append(is_joined, False)  # with the next term
    firsts = np.arange(len(terms.starts))
    lasts = firsts.copy()
    found = []
    while len(firsts):
        lengths = terms.ends[lasts] - terms.starts[firsts]
        fits = lengths <= tuning.PHRASE_WORDS
        found.append(np.stack([firsts, lasts])[:, fits])
        goes_on = fits & is_joined[lasts]
        firsts = firsts[goes_on]
        lasts = lasts[goes_on] + 1
    firsts, lasts = np.hstack([np.empty((2, 0), int), *found])
    is_several = terms.ends[lasts] - terms.starts[firsts] > 1
    return _Runs(terms.starts[firsts[is_several]], firsts[is_several], lasts[is_several])


def _add_openers(runs: _Runs, words: Words, is_opener: np.ndarray) -> _Runs:
    """Return the runs, and those that follow an opener once more with it."""
    follows = is_opener[runs.starts - 1] & (words.gaps[runs.starts] <= HYPHEN)
    return _Runs(
        np.r_[runs.starts, runs.starts[follows] - 1],
        np.r_[runs.firsts, runs.firsts[follows]],
        np.r_[runs.lasts, runs.lasts[follows]],
    )


def _find_neighbours(
    words: Words, starts: np.ndarray, ends: np.ndarray, is_link: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the spellings right before and after each run, or -1 for punctuation or a link."""
    is_joined = np.append(words.gaps <= HYPHEN, False)
    tokens = np.append(np.where(is_link, -1, words.tokens), -1)
    before = np.where(is_joined[starts], tokens[starts - 1], -1)
    return before, np.where(is_joined[ends], tokens[ends], -1)


def _count_commonest(groups: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return how often each group has its commonest neighbour."""
    return _tally(groups, neighbours + 1, neighbours >= 0).max(axis=1).toarray().ravel()


def _tally(
    groups: np.ndarray, items: np.ndarray, counts: np.ndarray | None = None
) -> sp.csr_matrix:
    """Return groups x items, with the number of times that each pair occurs."""
    values = np.ones(len(groups)) if counts is None else counts.astype(float)
    return sp.csr_matrix((values, (groups, items)))
