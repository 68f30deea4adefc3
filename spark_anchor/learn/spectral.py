"""Topics from a sketch alone, on the driver."""

from collections.abc import Callable

import numpy as np

from spark_anchor.learn.anchors import find_anchors
from spark_anchor.learn.lowrank import Factor
from spark_anchor.learn.recovery import bayes_rule, convex_weights
from spark_anchor.learn.sketch import Sketch
from spark_anchor.learn.topics import Topics, dirichlet_from_pairs, topic_pairs

RowsOf = Callable[[slice | np.ndarray], np.ndarray]


def plain_rows(sketch: Sketch) -> RowsOf:
    """The paper's points: rows of QP, divided by r."""
    totals = np.where(sketch.row_sums > 0, sketch.row_sums, np.inf)
    return lambda words: sketch.projected_rows(words) / totals[words, None]


def anchor_topics(
    rows_of: RowsOf,
    mass: np.ndarray,
    factor: Factor,
    candidates: np.ndarray,
    clean_up: bool,
) -> Topics:
    k = factor.rows.shape[1]
    anchors = candidates[find_anchors(rows_of(candidates), k, clean_up)]
    weights = convex_weights(rows_of, len(mass), rows_of(anchors))
    weights[anchors] = np.eye(k)  # true already, unless two anchors' rows coincide
    joint = bayes_rule(weights, mass)
    pairs = topic_pairs(joint, factor)
    return Topics(joint, anchors.tolist(), dirichlet_from_pairs(pairs, joint.sum(axis=0)), pairs)
