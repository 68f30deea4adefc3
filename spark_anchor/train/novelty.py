"""Find subjects that are new: words that surge together, and that no topic is about.

A word in g documents, where the remembered text predicts e, scores g log(g / e) - g + e. The
documents of a surging word start a topic, if that predicts held-out documents better.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.topics.similarity import compare_to_topics
from spark_anchor.topics.tables import Table
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.fit import SHORT_TOKENS, SMOOTHING

_EM_STEPS = 10


class _Surge:
    """How far each word of a sample exceeds its remembered rate."""

    def __init__(self, counts: sp.csr_matrix, remembered: np.ndarray):
        self.counts = counts
        self.by_word = counts.tocsc()
        self.tokens = _sum_tokens(counts)
        self.frequencies = _count_holders(counts)
        self.rates = remembered / remembered.sum()
        self.ratios = (self.tokens / self.tokens.sum() / self.rates).clip(1e-9)
        scores = self.frequencies * (np.log(self.ratios) - 1 + 1 / self.ratios)
        self.scores = np.where(self.ratios > tuning.SURGE_RATIO, scores, 0)
        self.fewest_documents = np.clip(
            tuning.LEADER_SHARE * counts.shape[0],
            tuning.FEWEST_LEADER_DOCUMENTS,
            tuning.ENOUGH_LEADER_DOCUMENTS,
        )

    def list_leaders(self) -> np.ndarray:
        """Return the words that may lead a subject, the strongest first."""
        scores = np.where(self.frequencies >= self.fewest_documents, self.scores, 0)
        return np.argsort(-scores, kind="stable")[
            : min(tuning.MOST_LEADERS, np.count_nonzero(scores))
        ]

    def gather_documents(self, leader: int, is_free: np.ndarray) -> np.ndarray | None:
        """Return the free documents of a word and of those that surge with it, if enough are."""
        holders = self.by_word.indices[slice(*self.by_word.indptr[leader : leader + 2])]
        rows = holders[is_free[holders]]
        if len(rows) < max(self.fewest_documents, len(holders) / 2):
            return None
        for _ in range(tuning.JOINING_ROUNDS):
            if _are_long(self.counts[rows]):  # A long document has a word of every subject.
                break
            enough = np.maximum(tuning.JOINING_SHARE * self.frequencies, 3)
            joins = _count_holders(self.counts[rows]) >= enough
            joins &= self.ratios > 2 * tuning.SURGE_RATIO
            rows = np.union1d(rows, self.by_word[:, joins].indices)
            rows = rows[is_free[rows]]
        return rows

    def score_subject(self, counts: sp.csr_matrix) -> float:
        """Sum the scores of the words that are mostly in these documents.

        The words of one story are not independent evidence, so each counts less than the last.
        """
        holders = _count_holders(counts)
        is_own = (3 * holders > self.frequencies) & (holders >= self.fewest_documents / 2)
        scores = np.sort(self.scores[is_own])[::-1]
        return scores @ (1 / np.arange(1, len(scores) + 1))


def find_new_subjects(
    counts: sp.csr_matrix, memory: Table, further_tokens: np.ndarray, young: Iterable[int]
) -> Iterator[np.ndarray]:
    """Yield the tokens of each new subject, by word, the clearest first.

    Args:
        counts: A sample of the new documents.
        memory: The topics so far.
        further_tokens: What the remembered text had of each word, beyond `memory`.
        young: The topics whose stories are still bringing new words.
    """
    remembered = memory.sum_words().astype(np.float64) + further_tokens + 1
    surge = _Surge(counts, remembered)
    stories = [_find_heads(memory.get_topic(topic), remembered) for topic in young]
    is_free = np.ones(counts.shape[0], bool)
    for leader in surge.list_leaders():
        rows = surge.gather_documents(leader, is_free)
        if rows is None or surge.score_subject(counts[rows]) < tuning.LEAST_SURGE_SCORE:
            continue
        is_free[rows] = False
        documents = counts[rows]
        subject = _sum_tokens(documents)
        if _are_long(documents):  # They are about other things too.
            subject = (subject - surge.rates * subject.sum()).clip(0)
        elif _are_one_formula(documents):
            continue
        if (
            not any(_continue_story(documents, heads) for heads in stories)
            and compare_to_topics(subject, memory).max() < tuning.KNOWN_SIMILARITY
            and _measure_gain(documents, memory) > tuning.LEAST_NOVELTY_GAIN
        ):
            stories.append(_find_heads(subject, remembered + surge.tokens))
            yield subject.astype(np.float32)


def _sum_tokens(counts: sp.csr_matrix) -> np.ndarray:
    return np.bincount(counts.indices, counts.data, counts.shape[1])


def _count_holders(counts: sp.csr_matrix) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _are_long(counts: sp.csr_matrix) -> bool:
    return bool(np.median(count_tokens(counts)) > SHORT_TOKENS)


def _find_heads(topic: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """Return the words that mark a topic: they are likely in it, and mostly found there."""
    marks = topic * topic / everywhere
    top = np.argsort(-marks, kind="stable")[: tuning.HEAD_WORDS]
    return top[marks[top] > tuning.WEAKEST_HEAD * marks.max()]


def _continue_story(counts: sp.csr_matrix, heads: np.ndarray) -> bool:
    """Say whether documents have a story's words. The next hurricane has all but the first."""
    if len(heads) == 0:
        return False
    holds = counts[:, heads].toarray() > 0
    has_heads = holds.any(axis=1).mean() >= tuning.STORY_SHARE
    return has_heads and holds[:, 0].mean() >= tuning.FIRST_HEAD_SHARE


def _are_one_formula(counts: sp.csr_matrix) -> bool:
    """Say whether documents are like one press release, sent with each of fifty cities' names."""
    documents = counts.shape[0]
    holders = _count_holders(counts)
    fixed = holders[holders > tuning.FORMULA_WORD_SHARE * documents].sum()
    is_formula = fixed > tuning.FORMULA_SHARE * counts.nnz
    is_formula &= counts.data.mean() < tuning.FORMULA_REPEATS
    is_formula &= counts.nnz > tuning.FORMULA_WORDS * documents
    # Tickets that quote one error message also have words of their own.
    return bool(is_formula and counts.nnz - fixed < tuning.OWN_WORDS_OF_A_TICKET * documents)


def _measure_gain(counts: sp.csr_matrix, memory: Table) -> float:
    """Return how much better a topic made of half of the documents predicts the other half.

    Its rival is the old topics, at their best mixture and with that first half added to them.
    """
    first = _sum_tokens(counts[0::2])
    second = _sum_tokens(counts[1::2])
    words = np.flatnonzero(first + second)
    first = first[words]
    second = second[words]
    known = memory.take_words(words).to_dense()
    is_rival = known.sum(axis=0) >= 1  # A nearly empty topic would explain anything.
    if not is_rival.any():
        return np.inf
    known = known[:, is_rival] + SMOOTHING
    sizes = memory.sum_topics()[is_rival] + SMOOTHING * memory.shape[0]
    topics = known / sizes
    shares = np.full(len(sizes), 1 / len(sizes))
    for _ in range(_EM_STEPS):
        shares *= (first / (topics @ shares)) @ topics / first.sum()
    added = first[:, None] * topics * shares / (topics @ shares)[:, None]
    old = ((known + added) / (sizes + added.sum(axis=0))) @ shares
    new = (old + first / first.sum()) / 2
    return float(second @ np.log(new / old) / second.sum())
