"""Find subjects that are new: words that surge together, and that no topic is about.

A word in g documents, where the remembered text predicts e, scores g log(g / e) - g + e. The
documents of a surging word start a topic, if that predicts held-out documents better.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.infer.tables import Table, column, dense, topic_sums, word_sums
from spark_anchor.learn.alignment import similarities_to
from spark_anchor.learn.refine import SMOOTHING
from spark_anchor.learn.subjects import SHORT

_LEAST_RATIO, _LEAST_SCORE = 3, 50
_FEWEST_DOCUMENTS, _LEAST_SHARE, _ENOUGH_DOCUMENTS = 10, 0.004, 100  # that hold the leading word
_LEADERS, _HEADS = 30, 5
_ROUNDS, _SHARED = 2, 0.25
_KNOWN = 0.5  # similarity to a topic that has the subject already
_OWN_WORDS = 2.5  # more than a name or a place, in the mean
_LEAST_GAIN = 0.05  # in log likelihood for each token


def new_subjects(
    counts: sp.csr_matrix, memory: Table, earlier: np.ndarray, young: Sequence[int]
) -> Iterator[np.ndarray]:
    """The tokens of each new subject, by word, the clearest first.

    `counts` is a sample of the new documents, and `memory` is the topics so far. `earlier` adds to
    each word's remembered tokens. The `young` topics' stories are still bringing new words.
    """
    tokens = np.bincount(counts.indices, counts.data, counts.shape[1])
    frequencies = np.bincount(counts.indices, minlength=len(tokens))
    remembered = word_sums(memory).astype(np.float64) + earlier + 1
    rates = remembered / remembered.sum()
    ratios = (tokens / tokens.sum() / rates).clip(1e-9)
    scores = np.where(ratios > _LEAST_RATIO, frequencies * (np.log(ratios) - 1 + 1 / ratios), 0)
    fewest = np.clip(_LEAST_SHARE * counts.shape[0], _FEWEST_DOCUMENTS, _ENOUGH_DOCUMENTS)
    leading = scores * (frequencies >= fewest)
    leaders = np.argsort(-leading, kind="stable")[: min(_LEADERS, np.count_nonzero(leading))]
    by_word, free = counts.tocsc(), np.ones(counts.shape[0], bool)
    stories = [_heads(column(memory, topic), remembered) for topic in young]
    for word in leaders:
        holders = by_word.indices[by_word.indptr[word] : by_word.indptr[word + 1]]
        rows = holders[free[holders]]
        if len(rows) < max(fewest, len(holders) / 2):
            continue
        for _ in range(_ROUNDS):  # take in the documents of the words that surge with it
            together = np.bincount(counts[rows].indices, minlength=len(tokens))
            joining = (together >= np.maximum(_SHARED * frequencies, 3)) & (
                ratios > 2 * _LEAST_RATIO
            )
            more = np.union1d(rows, by_word[:, joining].indices)
            if np.median(lengths_of(counts[rows])) > SHORT:
                break
            rows = more[free[more]]
        theirs = counts[rows]
        together = np.bincount(theirs.indices, minlength=len(tokens))
        subject = np.bincount(theirs.indices, theirs.data, len(tokens))
        company = np.sort(scores[(3 * together > frequencies) & (together >= fewest / 2)])[::-1]
        # The words of one story are not independent evidence, so each counts less than the last.
        if company @ (1 / np.arange(1, len(company) + 1)) < _LEAST_SCORE:
            continue
        free[rows] = False
        if np.median(lengths_of(theirs)) > SHORT:  # long documents are about other things too
            subject = (subject - rates * subject.sum()).clip(0)
        elif _are_near_copies(theirs, together):
            continue
        if (
            not any(_continues(theirs, heads) for heads in stories)
            and similarities_to(subject, memory).max() < _KNOWN
            and _gain(theirs, memory) > _LEAST_GAIN
        ):
            stories.append(_heads(subject, remembered + tokens))
            yield subject.astype(np.float32)


def _heads(topic: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """The words that mark a topic: likely in it, and mostly found there."""
    marks = topic * topic / everywhere
    top = np.argsort(-marks, kind="stable")[:_HEADS]
    return top[marks[top] > 0.1 * marks.max()]


def _continues(counts: sp.csr_matrix, heads: np.ndarray) -> bool:
    """The next hurricane shares most of a story's words, but not the first."""
    held = counts[:, heads].toarray() > 0
    return len(heads) > 0 and held.any(axis=1).mean() >= 0.5 and held[:, 0].mean() >= 0.2


def _are_near_copies(counts: sp.csr_matrix, frequencies: np.ndarray) -> bool:
    """Such as one press release, sent out with each of fifty cities' names."""
    fixed = frequencies[frequencies > 0.4 * counts.shape[0]].sum()
    is_formula = fixed > 0.55 * counts.nnz and counts.data.mean() < 1.05
    # Tickets that quote one error message also have words of their own.
    has_own_words = counts.nnz - fixed >= _OWN_WORDS * counts.shape[0]
    return bool(is_formula and counts.nnz > 4 * counts.shape[0] and not has_own_words)


def _gain(counts: sp.csr_matrix, memory: Table) -> float:
    """How much better half of the documents are predicted with a topic made of the other half,
    than by the old topics alone, at their best mixture and with that half added to them.
    """
    first, second = (np.asarray(counts[half::2].sum(axis=0)).ravel() for half in (0, 1))
    words = np.flatnonzero(first + second)
    first, second, known = first[words], second[words], dense(memory[words])
    rivals = known.sum(axis=0) >= 1  # else a nearly empty topic would explain anything
    if not rivals.any():
        return np.inf
    known = known[:, rivals] + SMOOTHING
    sizes = topic_sums(memory)[rivals] + SMOOTHING * memory.shape[0]
    topics, shares = known / sizes, np.full(len(sizes), 1 / len(sizes))
    for _ in range(10):
        shares *= (first / (topics @ shares)) @ topics / first.sum()
    added = first[:, None] * topics * shares / (topics @ shares)[:, None]
    old = ((known + added) / (sizes + added.sum(axis=0))) @ shares
    return float(second @ np.log((old + first / first.sum()) / 2 / old) / second.sum())
