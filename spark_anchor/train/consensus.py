"""One set of topics from the fits of several seeds: those that the fits agree on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import draw_bits
from spark_anchor.runtime.progress import log, stage
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.topics.anchors import NO_ANCHOR, choose_anchors
from spark_anchor.topics.similarity import compute_cosines, measure_matches
from spark_anchor.topics.tables import keep_above, make_grouping
from spark_anchor.topics.topics import Topics, share_out_alpha
from spark_anchor.train.learning import learn_topics
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes
from spark_anchor.train.training_set import Learned, TrainingSet
from spark_anchor.tuning import fit as tuning


def draw_random_seeds(seed: int, runs: int) -> list[int]:
    """Return a seed for each run. Unlike seed + run, they share none with another seed's."""
    return draw_bits(np.array([seed]).view(np.uint64), np.arange(runs)).view(np.int64).tolist()


def compress_counts(topics: Topics) -> sp.csr_matrix:
    """Return topics x words without the traces, so that many runs take the room of one."""
    return keep_above(topics.counts.values, tuning.SPARSE_TRACE).T.tocsr()


def learn_consensus(
    sketch: Callable[[FitSettings], TrainingSet], settings: FitSettings
) -> tuple[TrainingSet, Learned]:
    """Fit with each seed, and start a last pass from the mean of each group of like topics.

    Returns the last run's training set, and the topics. A topic's stability is its mean cosine
    with its match in each run.
    """
    tables = []
    anchors: list[str | None] = []
    alpha_sums = []
    document_models = []
    most_passes = 0
    for run, seed in enumerate(draw_random_seeds(settings.seed, settings.runs), 1):
        log.info("Run %d of %d", run, settings.runs)
        own_settings = replace(settings, seed=seed)
        data = sketch(own_settings)
        learned = learn_topics(data, own_settings)
        tables.append(compress_counts(learned.topics))
        anchors += learned.topics.anchors
        alpha_sums.append(learned.topics.alpha.sum())
        document_models.append(learned.topics.document_model)
        most_passes = max(most_passes, learned.passes)

    with single_threaded_blas(), stage("consensus", "Finding the consensus"):
        seeded = len(data.seeds)
        pool = sp.vstack(tables, "csr")
        medoids, groups = find_medoids(pool, settings.k, seeded)
        start = learned.topics.counts.convert(pool.T @ make_grouping(groups)) * (1 / settings.runs)
        document_model = sorted(document_models)[settings.runs // 2]
        trainer = Trainer(data.corpus, data.finder.sketch.weighting, document_model)
        result = trainer.run(start, plan_passes(tuning.CONSENSUS_PASSES), Constraints(data.seeds))

        joint = document_model.estimate_joint(result.counts)
        known = _locate_anchors([anchors[medoid] for medoid in medoids], data.vocabulary, seeded)
        known = choose_anchors(joint, known, data.finder.list_candidates(settings), seeded)
        alpha = share_out_alpha(np.mean(alpha_sums), joint.sum_topics())
        topics = data.make_topics(result.counts, document_model, alpha, result.pairs, known)
        own = compress_counts(topics)
        stability = np.mean([measure_matches(compute_cosines(own, run)) for run in tables], axis=0)
    passes = most_passes + trainer.passes
    return data, Learned(topics, passes, learned.real_directions, stability.round(3))


def find_medoids(pool: sp.csr_matrix, k: int, seeded: int) -> tuple[list[int], np.ndarray]:
    """Return the k topics that stand best for the pool, and each topic's nearest of those.

    This is k-medoids, by greedy choice and then swaps. A large topic counts for more, though not in
    proportion. Each run's first `seeded` topics stay in their places.
    """
    cosines = compute_cosines(pool, pool)
    # Cubing favours a close match over several loose ones.
    near = sp.coo_matrix(np.where(cosines > tuning.UNRELATED_COSINE, cosines**3, 0))
    weights = np.sqrt(np.ravel(pool.sum(axis=1)))[near.col]
    is_seeded = np.arange(pool.shape[0]) % k < seeded

    def find_best_beside(others: list[int]) -> int:
        covered = cosines[others].max(axis=0, initial=0) ** 3
        gains = np.bincount(
            near.row, weights * (near.data - covered[near.col]).clip(0), len(covered)
        )
        gains[others] = -1
        gains[is_seeded] = -1
        return int(gains.argmax())

    medoids = list(range(seeded))
    while len(medoids) < k:
        medoids.append(find_best_beside(medoids))
    for _ in range(tuning.SWAP_ROUNDS):
        for place in range(seeded, k):
            medoids[place] = find_best_beside(medoids[:place] + medoids[place + 1 :])
    groups = cosines[medoids].argmax(axis=0)
    groups[medoids] = range(k)
    groups[is_seeded] = np.flatnonzero(is_seeded) % k
    return medoids, groups


def _locate_anchors(anchors: list[str | None], vocabulary: list[str], seeded: int) -> list[int]:
    """Return the anchors' places. Of the topics that share one, the first keeps it."""
    places = {word: place for place, word in enumerate(vocabulary)}
    return [
        NO_ANCHOR if topic >= seeded and word in anchors[:topic] else places[str(word)]
        for topic, word in enumerate(anchors)
    ]
