"""Find subjects that are new: words that surge together, and that no topic is about.

The documents of a surging word start a topic, if that predicts held-out documents better. A large
subject does so at once. A small one must first show in more than one update.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.topics.similarity import compare_to_topics
from spark_anchor.topics.tables import Table
from spark_anchor.train.stories import Story, are_akin
from spark_anchor.train.surges import Surges, count_holders, sum_tokens
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.fit import SHORT_TOKENS, SMOOTHING

_EM_STEPS = 10


class NewSubject(NamedTuple):
    """The start of a topic, by word."""

    tokens: np.ndarray  # in the input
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
        can_lead &= surges.ratios >= tuning.LEADER_RATIO
        scores = np.where(can_lead, surges.scores, 0)
        count = min(tuning.MOST_LEADERS, np.count_nonzero(scores))
        return np.argsort(-scores, kind="stable")[:count]

    def list_holders(self, word: int) -> np.ndarray:
        """Return the documents that have a word."""
        return self._by_word.indices[slice(*self._by_word.indptr[word : word + 2])]

    def gather_documents(self, leader: int, is_free: np.ndarray) -> np.ndarray | None:
        """Return the free documents of a word and of those that surge with it, if enough are."""
        holders = self.list_holders(leader)
        rows = holders[is_free[holders]]
        if len(rows) < max(tuning.FEWEST_DOCUMENTS_NOW, len(holders) / 2):
            return None
        for _ in range(tuning.JOINING_ROUNDS):
            if _are_long(self._counts[rows]):  # A long document has a word of every subject.
                break
            enough = np.maximum(tuning.JOINING_SHARE * self._surges.holders_now, 3)
            joins = count_holders(self._counts[rows]) >= enough
            joins &= self._surges.ratios > tuning.LEADER_RATIO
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
    counts: sp.csr_matrix,
    terms: list[str],
    surges: Surges,
    memory: Table,
    found: Table,
    young: Iterable[int],
) -> Iterator[NewSubject]:
    """Yield each new subject, the clearest first, and end the surges that are settled.

    Args:
        counts: A sample of the new documents.
        terms: The term of each column.
        surges: The evidence of each word.
        memory: The topics so far.
        found: What each of them takes of the whole input.
        young: The topics whose stories are still bringing new words.
    """
    candidates = _Candidates(counts, surges)
    leaders = candidates.list_leaders()
    if len(leaders) == 0:
        return
    remembered = memory.sum_words() + 1
    taken = found.sum_words().clip(1e-9)
    stories = [
        Story.from_counts(memory.get_topic(topic), remembered, found.get_topic(topic) / taken)
        for topic in young
    ]
    # The old topics are judged as they would be had they not taken the surging words.
    usual = memory.scale(by_word=1 - surges.excess / memory.sum_words().clip(1e-9))
    top_words = _mark_top_words(usual)
    scale = np.float32(found.sum() / counts.sum())
    large_tokens = tuning.LARGE_SIZE * memory.sum() / memory.k / scale
    large_documents = max(tuning.LARGE_DOCUMENTS, tuning.LARGE_SHARE * counts.shape[0])
    flood = max(large_documents, tuning.FLOOD_SHARE * counts.shape[0])
    is_free = np.ones(counts.shape[0], bool)
    for leader in leaders:
        rows = candidates.gather_documents(leader, is_free)
        if rows is None:
            continue
        documents = counts[rows]
        own = candidates.find_own_words(documents)
        if candidates.score_words(own) < tuning.LEAST_SURGE_SCORE:
            continue
        is_free[rows] = False
        led = counts[candidates.list_holders(leader)]
        is_known = any(story.includes(leader, led, surges.holders_now, terms) for story in stories)
        tokens = sum_tokens(documents)
        if _are_long(documents):  # They are about other things too.
            tokens = (tokens - surges.rates * tokens.sum()).clip(0)
        else:
            is_known |= _are_one_formula(documents, terms) or _are_one_formula(led, terms)
            is_known |= len(rows) < flood and _are_routine(documents, leader, top_words, terms)
        if is_known or compare_to_topics(tokens, usual).max() >= tuning.KNOWN_SIMILARITY:
            surges.end(own)
            continue
        is_large = len(rows) >= large_documents or tokens.sum() >= large_tokens
        if not (is_large or candidates.has_lasted(leader)):
            continue
        if _measure_gain(documents, leader, usual) > tuning.LEAST_NOVELTY_GAIN:
            surges.end(own)
            earlier = np.zeros(len(tokens), np.float32)
            earlier[own] = surges.excess[own]
            stories.append(Story.from_counts(tokens + earlier, remembered + surges.tokens_now))
            yield NewSubject(tokens.astype(np.float32) * scale, earlier)
        elif len(rows) >= tuning.FEWEST_LEADER_DOCUMENTS:  # With fewer, it may be tried again.
            surges.end(own)


def _are_long(counts: sp.csr_matrix) -> bool:
    return bool(np.median(count_tokens(counts)) > SHORT_TOKENS)


def _are_routine(
    counts: sp.csr_matrix, leader: int, top_words: sp.csr_matrix, terms: list[str]
) -> bool:
    """Say whether short documents are an old topic's usual ones, with a new name or period.

    The leader stands for the top words that it is akin to, as "3rd Quarter" is to "Second Quarter".
    """
    words = np.flatnonzero(np.diff(top_words.indptr)).tolist()
    kin = [word for word in words if word != leader and are_akin(terms[word], terms[leader])]
    is_akin = np.ravel(top_words[kin].sum(axis=0)) > 0
    hits = ((counts > 0).astype(np.float32) @ top_words).tocoo()
    is_typical = hits.data + is_akin[hits.col] >= tuning.ROUTINE_WORDS
    typical = np.bincount(hits.col[is_typical], minlength=1)
    return bool(typical.max() >= tuning.ROUTINE_SHARE * counts.shape[0])


def _mark_top_words(memory: Table) -> sp.csr_matrix:
    """Return words x topics, with ones at each topic's likeliest words."""
    cells = memory.to_sparse().tocsc()
    for start, end in pairwise(cells.indptr):
        counts = cells.data[start:end]
        counts[:] = np.argsort(np.argsort(-counts, kind="stable")) < tuning.ROUTINE_TOP_WORDS
    cells.eliminate_zeros()
    return cells.tocsr()


def _are_one_formula(counts: sp.csr_matrix, terms: list[str]) -> bool:
    """Say whether documents are like one press release, sent with each of fifty cities' names."""
    documents = counts.shape[0]
    holders = count_holders(counts)
    is_fixed = holders > tuning.FORMULA_WORD_SHARE * documents
    # The fixed wording may have been learned as one phrase, so its words are counted.
    fixed = sum(holders[term] * len(terms[term].split()) for term in np.flatnonzero(is_fixed))
    free = holders[~is_fixed].sum()
    is_formula = fixed > tuning.FORMULA_SHARE * (fixed + free)
    is_formula &= counts.data.mean() < tuning.FORMULA_REPEATS
    is_formula &= fixed + free > tuning.FORMULA_WORDS * documents
    # Tickets that quote one error message also have words of their own.
    return bool(is_formula and free < tuning.OWN_WORDS_OF_A_TICKET * documents)


def _measure_gain(counts: sp.csr_matrix, leader: int, memory: Table) -> float:
    """Return how much better a topic made of half of the documents predicts the other half.

    Its rival is the old topics, at their best mixture and with that first half added to them.
    The leading word chose the documents, so it is no evidence: a month's name leads no story.
    """
    first = sum_tokens(counts[0::2])
    second = sum_tokens(counts[1::2])
    first[leader] = second[leader] = 0
    if not (first.any() and second.any()):
        return 0.0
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
