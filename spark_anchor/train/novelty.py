"""Find subjects that are new: words that surge together, and that no topic is about.

The documents of a surging word start a topic, if that predicts held-out documents better. A large
subject does so at once. A small one must first show in more than one update.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.topics.similarity import compare_to_topics
from spark_anchor.topics.tables import Table
from spark_anchor.train.surges import Surges, count_holders, sum_tokens
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.fit import SHORT_TOKENS, SMOOTHING

_EM_STEPS = 10


class NewSubject(NamedTuple):
    """The start of a topic, by word."""

    tokens: np.ndarray  # in the sample of the input
    earlier_tokens: np.ndarray  # that other topics took, in the updates before it was proven


class _Candidates:
    """Gathers and scores the documents of surging words."""

    def __init__(self, counts: sp.csr_matrix, surges: Surges):
        self._counts = counts
        self._by_word = counts.tocsc()
        self._surges = surges
        self._fewest_documents = np.clip(
            tuning.LEADER_SHARE * surges.span,
            tuning.FEWEST_LEADER_DOCUMENTS,
            tuning.ENOUGH_LEADER_DOCUMENTS,
        )

    def list_leaders(self) -> np.ndarray:
        """Return the words that may lead a subject, the strongest first."""
        surges = self._surges
        can_lead = surges.holders >= self._fewest_documents
        can_lead &= surges.holders_now >= tuning.FEWEST_DOCUMENTS_NOW
        scores = np.where(can_lead, surges.scores, 0)
        count = min(tuning.MOST_LEADERS, np.count_nonzero(scores))
        return np.argsort(-scores, kind="stable")[:count]

    def gather_documents(self, leader: int, is_free: np.ndarray) -> np.ndarray | None:
        """Return the free documents of a word and of those that surge with it, if enough are."""
        holders = self._by_word.indices[slice(*self._by_word.indptr[leader : leader + 2])]
        rows = holders[is_free[holders]]
        if len(rows) < max(tuning.FEWEST_DOCUMENTS_NOW, len(holders) / 2):
            return None
        for _ in range(tuning.JOINING_ROUNDS):
            if _are_long(self._counts[rows]):  # A long document has a word of every subject.
                break
            enough = np.maximum(tuning.JOINING_SHARE * self._surges.holders_now, 3)
            joins = count_holders(self._counts[rows]) >= enough
            joins &= self._surges.ratios > 2 * tuning.SURGE_RATIO
            rows = np.union1d(rows, self._by_word[:, joins].indices)
            rows = rows[is_free[rows]]
        return rows

    def find_own_words(self, documents: sp.csr_matrix) -> np.ndarray:
        """Return the surging words that are mostly in these documents."""
        surges = self._surges
        share = count_holders(documents) / surges.holders_now.clip(1)
        is_own = (3 * share > 1) & (share * surges.holders >= self._fewest_documents / 2)
        return np.flatnonzero(is_own & (surges.scores > 0))

    def score_words(self, words: np.ndarray) -> float:
        """Sum the scores. A story's words go together, so each counts less than the last."""
        scores = np.sort(self._surges.scores[words])[::-1]
        return scores @ (1 / np.arange(1, len(scores) + 1))

    def has_lasted(self, leader: int) -> bool:
        """Say whether a word would lead a subject even without its best update."""
        others = self._surges.holders[leader] - self._surges.most_at_once[leader]
        return bool(others >= tuning.FEWEST_LEADER_DOCUMENTS)


def find_new_subjects(
    counts: sp.csr_matrix, surges: Surges, memory: Table, young: Iterable[int], scale: float
) -> Iterator[NewSubject]:
    """Yield each new subject, the clearest first, and end the surges that are settled.

    Args:
        counts: A sample of the new documents.
        surges: The evidence of each word.
        memory: The topics so far.
        young: The topics whose stories are still bringing new words.
        scale: The input's tokens for each of the sample's.
    """
    remembered = memory.sum_words() + 1
    stories = [_find_heads(memory.get_topic(topic), remembered) for topic in young]
    # The old topics are judged as they would be had they not taken the surging words.
    usual = memory.scale(by_word=1 - surges.excess / memory.sum_words().clip(1e-9))
    large_tokens = tuning.LARGE_SIZE * memory.sum() / memory.k / scale
    large_documents = max(tuning.LARGE_DOCUMENTS, tuning.LARGE_SHARE * counts.shape[0])
    candidates = _Candidates(counts, surges)
    is_free = np.ones(counts.shape[0], bool)
    for leader in candidates.list_leaders():
        rows = candidates.gather_documents(leader, is_free)
        if rows is None:
            continue
        documents = counts[rows]
        own = candidates.find_own_words(documents)
        if candidates.score_words(own) < tuning.LEAST_SURGE_SCORE:
            continue
        is_free[rows] = False
        tokens = sum_tokens(documents)
        if _are_long(documents):  # They are about other things too.
            tokens = (tokens - surges.rates * tokens.sum()).clip(0)
        elif _are_one_formula(documents):
            surges.end(own)
            continue
        is_large = len(rows) >= large_documents or tokens.sum() >= large_tokens
        if not (is_large or candidates.has_lasted(leader)):
            continue
        surges.end(own)
        earlier = np.zeros(len(tokens))
        earlier[own] = surges.excess[own]
        if (
            not any(_continue_story(documents, heads) for heads in stories)
            and compare_to_topics(tokens, usual).max() < tuning.KNOWN_SIMILARITY
            and _measure_gain(documents, usual) > tuning.LEAST_NOVELTY_GAIN
        ):
            stories.append(_find_heads(tokens + earlier, remembered + surges.tokens_now))
            yield NewSubject(tokens.astype(np.float32), earlier.astype(np.float32))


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
    holders = count_holders(counts)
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
    first = sum_tokens(counts[0::2])
    second = sum_tokens(counts[1::2])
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
