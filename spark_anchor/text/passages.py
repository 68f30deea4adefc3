"""Runs of words that many documents share, and the tokens that such runs cover.

A passage is known by the hashes of its windows: each run of PASSAGE words, and each shorter run
that ends a document. Stored tokenisers hold these hashes, so they must not change.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import chain, find, hash_runs
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

PASSAGE = 10  # words in a window, anywhere in a document
SHORTEST_ENDING = 4  # words in a window at the end of a document

_BASE = np.uint64(0xD6E8FEB86659FD93)  # of the rolling hash
_OLDEST = np.uint64(pow(int(_BASE), PASSAGE, 2**64))  # the factor of the word that leaves it


class Windows(NamedTuple):
    """Occurrences of windows, with one entry in each array for each occurrence."""

    hashes: np.ndarray
    starts: np.ndarray  # the position of the first token
    lengths: np.ndarray  # in tokens

    def take(self, chosen: np.ndarray) -> "Windows":
        """Return the occurrences that an index array or a mask chooses."""
        return Windows(self.hashes[chosen], self.starts[chosen], self.lengths[chosen])

    def list_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the position of each token of each occurrence, and which occurrence that is."""
        occurrences = np.repeat(np.arange(len(self.starts)), self.lengths)
        first_entries = np.cumsum(self.lengths) - self.lengths
        steps = np.arange(len(occurrences)) - first_entries[occurrences]
        return self.starts[occurrences] + steps, occurrences


def find_common_windows(words: Words) -> Windows:
    """Find the windows that many documents hold, with one occurrence for each holder."""
    document_lengths = np.diff(words.indptr)
    documents = len(document_lengths)
    hashes, starts = _hash_windows(words.spellings.hashes, words.tokens, words.indptr)
    anywhere = Windows(hashes, starts, np.full(len(starts), PASSAGE))
    found = [_keep_common(anywhere, words, tuning.PASSAGE_SHARE * documents)]
    for length in range(SHORTEST_ENDING, PASSAGE):
        starts = words.indptr[1:][document_lengths > length] - length
        lengths = np.full(len(starts), length)
        endings = Windows(
            hash_runs(words.spellings.hashes, words.tokens, starts, lengths), starts, lengths
        )
        found.append(_keep_common(endings, words, tuning.ENDING_SHARE * documents))
    return Windows(*(np.concatenate(arrays) for arrays in zip(*found, strict=True)))


def mark_windows(words: Words, table: np.ndarray, spare_whole_documents: bool) -> np.ndarray:
    """Return which tokens lie in a window whose hash is in the hash table.

    With `spare_whole_documents`, a document that has no other token is left unmarked.
    """
    marks = np.zeros(len(words.tokens), bool)
    _mark(words.spellings.hashes, words.tokens, words.indptr, table, marks, spare_whole_documents)
    return marks


def _keep_common(windows: Windows, words: Words, fewest: float) -> Windows:
    """Keep each document's first occurrence of the windows that enough documents hold."""
    fewest = max(fewest, tuning.FEWEST_HOLDERS)
    # Counting by the high bits first spares sorting all the windows that occur once.
    buckets = (windows.hashes >> np.uint64(44)).astype(np.int32)
    windows = windows.take(np.bincount(buckets)[buckets] >= fewest)
    windows = windows.take(np.argsort(windows.hashes, kind="stable"))
    documents = words.documents[windows.starts]
    is_first = np.ones(len(documents), bool)
    is_first[1:] = (windows.hashes[1:] != windows.hashes[:-1]) | (documents[1:] != documents[:-1])
    windows = windows.take(is_first)
    _, which, holders = np.unique(windows.hashes, return_inverse=True, return_counts=True)
    return windows.take(holders[which] >= fewest)


@kernel
def _hash_windows(
    hashes: np.ndarray, tokens: np.ndarray, indptr: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rolling hash of every run of PASSAGE words, and where the run starts."""
    found = np.empty(len(tokens), np.uint64)
    starts = np.empty(len(tokens), np.int64)
    count = 0
    for document in range(len(indptr) - 1):
        first = indptr[document]
        run = np.uint64(0)
        varied_since = first  # a word that is merely repeated makes no passage
        for at in range(first, indptr[document + 1]):
            run = run * _BASE + hashes[tokens[at]]
            if at > first and tokens[at] == tokens[at - 1]:
                varied_since = at
            if at - first >= PASSAGE:
                run -= _OLDEST * hashes[tokens[at - PASSAGE]]
            if at - varied_since >= PASSAGE - 1:
                found[count] = run
                starts[count] = at - PASSAGE + 1
                count += 1
    return found[:count], starts[:count]


@kernel
def _mark(
    hashes: np.ndarray,
    tokens: np.ndarray,
    indptr: np.ndarray,
    table: np.ndarray,
    marks: np.ndarray,
    spare_whole_documents: bool,
) -> None:
    for document in range(len(indptr) - 1):
        first = indptr[document]
        end = indptr[document + 1]
        run = np.uint64(0)
        for at in range(first, end):
            run = run * _BASE + hashes[tokens[at]]
            if at - first >= PASSAGE:
                run -= _OLDEST * hashes[tokens[at - PASSAGE]]
            if at - first >= PASSAGE - 1 and find(table, run) >= 0:
                marks[at - PASSAGE + 1 : at + 1] = True
        for length in range(SHORTEST_ENDING, min(PASSAGE, end - first)):
            run = np.uint64(0)
            for at in range(end - length, end):
                run = chain(run, hashes[tokens[at]])
            if find(table, run) >= 0:
                marks[end - length : end] = True
        if spare_whole_documents and marks[first:end].all():
            marks[first:end] = False
