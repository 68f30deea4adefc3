"""Choose a few broad topics among a surplus, by sorting whole documents into them.

Mixtures spend topics on ways of writing, such as a forum's or a shop's, since those explain many
tokens. A document is seldom about one. So when each document must choose a single topic, they are
the ones that can be spared, and the subjects stay.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.topics.one_topic import measure_substance
from spark_anchor.topics.tables import DenseTable, SparseTable
from spark_anchor.train.passes import Trainer
from spark_anchor.train.study import Study
from spark_anchor.tuning import fit as tuning
from spark_anchor.tuning.answers import FILLER_SUBSTANCE
from spark_anchor.tuning.teaching import Balance

_LEAST_SUBJECT_SHARE = 0.01  # of a word, however much of it the filler has


def collect_sorted_sample(trainer: Trainer, k: int) -> sp.csr_matrix | None:
    """Return the documents to sort, or None if the topics are too many or the documents too few."""
    census = trainer.corpus.census
    fewest, most = tuning.SORTED_DOCUMENTS_PER_TOPIC
    share = min(1, most * k / census.documents, tuning.MOST_SORTED_TOKENS / census.tokens)
    if k > tuning.MOST_SORTED_TOPICS or share * census.documents < fewest * k:
        return None
    return trainer.corpus.collect(trainer.select_part(share))


def sort_documents(
    sample: sp.csr_matrix, surplus: np.ndarray, merged: np.ndarray, leaders: list[int]
) -> tuple[np.ndarray, list[int]]:
    """Return a core table as wide as `merged`, and the surplus topic that each column comes from.

    The filler among the `merged` topics stays, or else its words would head every other topic.

    Args:
        sample: Documents x core words.
        surplus: A core table, whose last row stands for all other words.
        merged: What merging made of it.
        leaders: The main surplus topic in each merged one.
    """
    is_filler = measure_substance(DenseTable(merged[:-1])) < FILLER_SUBSTANCE
    fillers = np.flatnonzero(is_filler).tolist()
    filler_leaders = [leaders[topic] for topic in fillers]
    candidates = np.setdiff1d(np.arange(surplus.shape[1]), filler_leaders)

    study = _prepare_study(sample)
    draft = study.run(study.adopt(DenseTable(surplus[:-1, candidates])), 1)
    draft, kept = study.prune(draft, merged.shape[1] - len(fillers))
    bins = study.run(draft, tuning.SORTED_PASSES).counts

    bins = np.vstack([bins, bins.sum(axis=0)])
    bins = DenseTable(bins).spread(np.full(len(bins), tuning.START_UNIGRAM_SHARE)).to_dense()
    filler = merged[:, fillers] / merged.sum(axis=1, keepdims=True).clip(1e-30)
    rest = (1 - filler.sum(axis=1)).clip(_LEAST_SUBJECT_SHARE)
    subjects = bins * (rest / bins.sum(axis=1))[:, None]
    table = np.hstack([subjects, filler]).astype(np.float32)
    return table, candidates[kept].tolist() + filler_leaders


def _prepare_study(sample: sp.csr_matrix) -> Study:
    """The counts are not damped, since a word that a page repeats is what the page is about."""
    sample = sample[count_tokens(sample) > 0]
    weights = np.minimum(1, tuning.SORTED_LENGTH / count_tokens(sample))
    return Study(
        counts=SparseTable(sample).scale(by_word=weights).to_sparse(),
        words=np.arange(sample.shape[1]),
        vectors=np.empty((sample.shape[0], 0), np.float32),
        balance=Balance(tokens=tuning.SORTED_EVIDENCE, pull=0, weight_power=1),
    )
