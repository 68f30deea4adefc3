"""Subjects that share a topic are parted, and a few broad topics are bins for documents."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.corpus.counts import Corpus
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import MIXTURES, ONE_TOPIC
from spark_anchor.topics.tables import DenseTable, SparseTable
from spark_anchor.train.parting import Parter, group_words
from spark_anchor.train.passes import Trainer
from spark_anchor.train.starts.bins import sort_documents
from spark_anchor.tuning.fit import LEAST_MEETING

WIDTH = 12  # words of a subject


def group_slowly(counts):
    words = range(counts.shape[1])
    pairs = [(one, other) for one in words for other in words if one != other]
    tokens = counts.sum(axis=0)
    chance = sum(counts[:, a] @ counts[:, b] for a, b in pairs)
    chance /= max(sum(tokens[a] * tokens[b] for a, b in pairs), 1)

    def measure(pair):
        one, other = (counts[:, group].sum(axis=1) for group in pair)
        return one @ other / (chance * (one.sum() * other.sum()) + 1)

    groups = [[word] for word in words]
    while len(groups) > 1:
        pair = max(((a, b) for at, a in enumerate(groups) for b in groups[at + 1 :]), key=measure)
        if measure(pair) < LEAST_MEETING:
            break
        groups.remove(pair[1])
        pair[0].extend(pair[1])
    return sorted(map(sorted, groups))


@given(st.integers(0, 1000))
def test_words_are_grouped_as_by_a_slow_twin(seed):
    counts = np.random.default_rng(seed).poisson(0.25, (15, 7)).astype(float)
    groups = group_words(counts.copy())
    found = [np.flatnonzero(groups == group).tolist() for group in range(groups.max() + 1)]
    assert sorted(found) == group_slowly(counts)


def write_documents(sizes, length):
    """Return documents on one subject each, and each subject's counts as words x subjects."""
    random = np.random.default_rng(0)
    blocks = [random.multinomial(length, np.ones(WIDTH) / WIDTH, size) for size in sizes]
    subjects = sp.block_diag([block.sum(axis=0)[:, None] for block in blocks]).toarray()
    return sp.block_diag(blocks, "csr", np.float32), subjects.astype(np.float32)


def find_subjects(table):
    tokens = table.to_dense().reshape(-1, WIDTH, table.k).sum(axis=1)
    return [np.flatnonzero(own).tolist() for own in tokens.T]


@pytest.mark.parametrize(("document_model", "length"), [(ONE_TOPIC, 5), (MIXTURES, 60)])
@pytest.mark.parametrize("kind", [DenseTable, lambda cells: SparseTable(sp.csr_matrix(cells))])
def test_unrelated_subjects_are_parted_and_others_are_left_alone(document_model, length, kind):
    counts, subjects = write_documents([400, 300, 90, 40, 60], length)
    counts.eliminate_zeros()
    table = kind(subjects @ np.eye(3, dtype=np.float32)[[0, 0, 1, 1, 2]])
    corpus = Corpus.from_counts(counts, np.arange(counts.shape[1], dtype=np.uint64))
    trainer = Trainer(corpus, Weighting("tokens"), document_model)
    parter = Parter.prepare(trainer, k=100, seeded=0)
    assert find_subjects(parter.split(table)) == [[0], [2], [4], [1], [3]]
    assert find_subjects(parter.purify(table)) == [[0, 1], [2], [4]]  # The first is not small.
    assert Parter.prepare(trainer, k=100, seeded=2).purify(table) is table


def test_sorting_spares_a_style_that_no_document_is_about():
    counts, subjects = write_documents([200, 200, 30, 1], 40)
    style = np.zeros(counts.shape, np.float32)
    style[::2, -WIDTH:] = 2  # It has more tokens than the smallest subject.
    subjects[-WIDTH:, -1] += style[:, -WIDTH:].sum(axis=0)
    surplus = np.vstack([subjects, subjects.sum(axis=0)])
    merged = surplus @ np.eye(3, dtype=np.float32)[[0, 1, 1, 2]]
    table, leaders = sort_documents(sp.csr_matrix(counts + style), surplus, merged, [0, 1, 3])
    assert leaders == [0, 1, 2]
    assert table[: 3 * WIDTH].argmax(axis=1).tolist() == np.repeat(range(3), WIDTH).tolist()
