"""Keep each topic's anchor a word that is the topic's own, as its counts move."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.tables import SparseTable, Table, repeat_by_row
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import answers as tuning

NO_ANCHOR = -1


def choose_anchors(
    joint: Table, anchors: list[int], candidates: np.ndarray, seeded: int = 0
) -> list[int]:
    """Replace each anchor that is missing, obscure or no longer its topic's own.

    Args:
        joint: p(word, topic).
        anchors: The first topics' anchors so far, as words or NO_ANCHOR.
        candidates: The words that may take their places.
        seeded: So many of the first topics keep theirs in any case.
    """
    chosen = list(anchors)
    own_marks = _mark_words(joint, anchors).diagonal()
    marks = _mark_words(joint, candidates).T.tocsr()
    taken = Counter(anchors)
    for topic in range(seeded, len(anchors)):
        cells = slice(*marks.indptr[topic : topic + 2])
        is_obscure = own_marks[topic] < tuning.OBSCURE_ANCHOR * marks.data[cells].max(initial=0)
        if anchors[topic] == NO_ANCHOR or is_obscure:
            taken[anchors[topic]] -= 1
            best = marks.indices[cells][np.argsort(-marks.data[cells], kind="stable")]
            free = (word for word in chain(candidates[best], candidates) if not taken[word])
            chosen[topic] = int(next(free, candidates[0]))
            taken[chosen[topic]] += 1
    return chosen


def refresh_anchors(topics: Topics, vocabulary: list[str], changed: np.ndarray) -> Topics:
    """Review the anchors of the `changed` topics, and those that are no longer words."""
    joint = topics.document_model.estimate_joint(topics.restore_dropped().counts)
    mass = joint.sum_words()
    places = {word: place for place, word in enumerate(vocabulary) if mass[place] > 0}
    known = [places.get(anchor or "", NO_ANCHOR) for anchor in topics.anchors]
    candidates = np.argsort(-mass, kind="stable")[: max(tuning.ANCHOR_CANDIDATES, 4 * topics.k)]
    anchors = list(topics.anchors)
    for topic, word in enumerate(choose_anchors(joint, known, candidates)):
        is_gone = anchors[topic] is not None and known[topic] == NO_ANCHOR
        if changed[topic] or is_gone:
            anchors[topic] = vocabulary[word]
    return replace(topics, anchors=anchors)


def _mark_words(joint: Table, words: np.ndarray | list[int]) -> sp.csr_matrix:
    """Return how well each word marks each topic: it must be likely in it, and exclusive."""
    rows = sp.csr_matrix(joint.values[words])
    totals = repeat_by_row(SparseTable(rows).sum_words().clip(1e-30), rows)
    rows.data *= (rows.data / totals) ** tuning.ANCHOR_EXCLUSIVITY
    return rows
