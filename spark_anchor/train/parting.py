"""Part the unrelated subjects that have come to share a small topic.

A corpus has more small subjects than a model has topics, and likelihood is content to put several
in one. They show as groups of the topic's words that hardly ever meet in a document.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import in_threads
from spark_anchor.topics.tables import SparseTable, Table, make_selection, repeat_by_row
from spark_anchor.train.passes import Trainer
from spark_anchor.train.sparse_pass import SparsePass
from spark_anchor.tuning import fit as tuning

_CHUNK_DOCUMENTS = 20_000
_NO_GROUP = -1


class Pieces(NamedTuple):
    """Some documents, cut up by topic. A piece is the tokens that one topic has in one document."""

    counts: sp.csr_matrix  # pieces x words
    topics: np.ndarray


class Subjects(NamedTuple):
    """What one topic is made of."""

    counts: sp.csc_matrix  # words x subjects, in the corpus's tokens, with the main one first
    main_share: float


@dataclass(frozen=True)
class Parter:
    """Looks into the topics of any table, by one sample of the documents."""

    trainer: Trainer
    sample: sp.csr_matrix
    seeded: int  # The first topics have seed words, and stay as they are.

    @classmethod
    def prepare(cls, trainer: Trainer, k: int, seeded: int) -> "Parter":
        """Bring the sample to this process."""
        tokens = min(tuning.PARTING_TOKENS_PER_TOPIC * k, tuning.MOST_PARTING_TOKENS)
        share = min(1, tokens / trainer.corpus.census.tokens)
        return cls(trainer, trainer.corpus.collect(trainer.select_part(share)), seeded)

    def split(self, table: Table) -> Table:
        """Append a topic for each sizeable subject that is not its topic's main one."""
        least = tuning.SMALLEST_PARTED * table.sum() / table.k
        mains = {}
        others = []
        for topic, subjects in self._find_subjects(table, np.ones(table.k, bool)):
            sizeable = 1 + np.flatnonzero(np.ravel(subjects.counts.sum(axis=0))[1:] >= least)
            if len(sizeable):
                mains[topic] = subjects.counts[:, :1]
                others.append(subjects.counts[:, sizeable])
        if not others:
            return table
        return _replace_topics(table, mains).append(table.convert(sp.hstack(others, "csr")).values)

    def purify(self, table: Table) -> Table:
        """Leave each small topic its main subject. The next pass gives the rest to other topics."""
        sizes = table.sum_topics()
        mains = {
            topic: subjects.counts[:, :1]
            for topic, subjects in self._find_subjects(table, sizes < sizes.mean())
            if subjects.main_share < tuning.PURE_SHARE
        }
        return _replace_topics(table, mains) if mains else table

    def _find_subjects(self, table: Table, is_wanted: np.ndarray) -> Iterator[tuple[int, Subjects]]:
        """Yield each of the wanted topics that has more than one subject."""
        is_wanted = is_wanted & (np.arange(table.k) >= self.seeded)
        sizes = table.sum_topics()
        cells = table.drop_traces(tuning.SPARSE_TRACE).to_sparse()
        pieces = self._cut_sample(SparseTable(cells), is_wanted)
        bounds = np.searchsorted(pieces.topics, np.arange(table.k + 1))
        word_tokens = table.sum_words().clip(1e-9)
        rarities = np.log(word_tokens.sum() / word_tokens)
        by_topic = cells.T.tocsr()

        for topic in np.flatnonzero(np.diff(bounds) >= tuning.FEWEST_PARTED_PIECES).tolist():
            own = pieces.counts[bounds[topic] : bounds[topic + 1]]
            words = _find_telling_words(by_topic[topic], word_tokens)
            groups, main_share = group_pieces(own[:, words].toarray(), rarities[words])
            if main_share < 1:
                counts = own.T @ make_selection(groups, groups.max() + 1)
                counts *= np.float32(sizes[topic] / own.sum())
                yield topic, Subjects(counts.tocsc(), main_share)

    def _cut_sample(self, table: Table, is_wanted: np.ndarray) -> Pieces:
        """Return the pieces of the wanted topics, in the order of those."""
        step = SparsePass.prepare(self.trainer.describe_pass(table, ()))

        def cut(rows: slice) -> Pieces:
            return _cut_documents(step, is_wanted, self.sample[rows])

        parts = list(in_threads(cut, self.sample.shape[0], _CHUNK_DOCUMENTS))
        topics = np.concatenate([part.topics for part in parts])
        order = np.argsort(topics, kind="stable")
        return Pieces(sp.vstack([part.counts for part in parts], "csr")[order], topics[order])


def group_pieces(counts: np.ndarray, rarities: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the group of words that each piece has most of, and the share of group 0.

    That group has the most evidence, which is tokens weighed by their words' `rarities`.
    """
    word_groups = group_words(counts)
    evidence = (counts * rarities) @ np.eye(word_groups.max() + 1)[word_groups]
    best = evidence.argmax(axis=1)
    totals = np.bincount(best, evidence.max(axis=1), evidence.shape[1])
    ranks = np.argsort(np.argsort(-totals, kind="stable"))
    groups = np.where(counts.any(axis=1), ranks[best], _NO_GROUP)
    return groups, totals.max() / totals.sum() if totals.any() else 1


def group_words(counts: np.ndarray) -> np.ndarray:
    """Join words by average linkage, for as long as two groups meet nearly as often as by chance.

    Two tokens meet if they are in one piece. Chance has as many meetings of different words in
    all, and deals them to the pairs of words in proportion to the product of their tokens.
    """
    meetings = counts.T @ counts
    tokens = counts.sum(axis=0)
    chance = (meetings.sum() - meetings.trace()) / max(tokens.sum() ** 2 - tokens @ tokens, 1)
    groups = np.arange(len(tokens))
    is_open = np.triu(np.ones(meetings.shape, bool), 1)
    while is_open.any():
        # With the 1, a single meeting of two rare words is not taken for a strong bond.
        ratios = np.where(is_open, meetings / (chance * np.outer(tokens, tokens) + 1), -1)
        kept, gone = divmod(int(ratios.argmax()), len(groups))
        if ratios[kept, gone] < tuning.LEAST_MEETING:
            break
        for totals in (meetings, meetings.T, tokens):
            totals[kept] += totals[gone]
        is_open[gone] = is_open[:, gone] = False
        groups[groups == gone] = kept
    return np.unique(groups, return_inverse=True)[1]


def _cut_documents(step: SparsePass, is_wanted: np.ndarray, batch: sp.csr_matrix) -> Pieces:
    counts = []
    topics = []
    for documents, shares in step.share_out(batch, least=1.0):
        size = documents.shape[0]
        owners = shares.indices[shares.indptr[:-1]].astype(np.int64)
        keys = owners * size + repeat_by_row(np.arange(size), documents)
        kept = np.flatnonzero(is_wanted[owners])
        distinct, rows = np.unique(keys[kept], return_inverse=True)
        entries = documents.data[kept], (rows, documents.indices[kept])
        counts.append(sp.csr_matrix(entries, (len(distinct), batch.shape[1])))
        topics.append(distinct // size)
    return Pieces(sp.vstack(counts, "csr"), np.concatenate(topics))


def _find_telling_words(topic: sp.csr_matrix, word_tokens: np.ndarray) -> np.ndarray:
    """Return the words that are frequent in a topic and rare elsewhere. Others join any groups."""
    marks = topic.data * np.sqrt(topic.data / word_tokens[topic.indices])
    return topic.indices[np.argsort(-marks, kind="stable")[: tuning.PARTING_WORDS]]


def _replace_topics(table: Table, columns: dict[int, sp.csc_matrix]) -> Table:
    order = np.arange(table.k)
    order[list(columns)] = table.k + np.arange(len(columns))
    added = table.convert(sp.hstack(list(columns.values()), "csr"))
    return table.append(added.values).take_topics(order)
