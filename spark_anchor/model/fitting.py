"""The whole fit, written once against the corpus seam."""

import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.errors import TopicWarning
from spark_anchor.learn.corpus import Corpus, MatrixCorpus
from spark_anchor.learn.fit import Learner
from spark_anchor.learn.hashing import word_keys
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.plan import (
    anchor_threshold,
    held_out_share,
    plan_projection,
    plan_weighting,
    require_documents,
)
from spark_anchor.learn.sketch import sketch_corpus
from spark_anchor.learn.topics import Topics
from spark_anchor.model.counting import Lexicon, count_documents
from spark_anchor.model.diagnostics import fit_warnings
from spark_anchor.model.files import ArrowFiles
from spark_anchor.model.seeds import read_seeds, seed_indices
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.progress import Stages
from spark_anchor.settings.fitting import FitSettings, SeedLists


def fit_topics(
    documents: Any, vocabulary: Iterable[str] | None = None, *, k: int, **options: Any
) -> TopicModel:
    """Fit k topics in this process, with no JVM.

    `documents` is strings, token lists, or a documents x words matrix of counts whose columns
    `vocabulary` names. Options are those of `spark-anchor fit`, in snake_case.
    """
    settings, stages = FitSettings.from_keywords({"k": k, **options}), Stages()
    seeds = read_seeds(settings.seed_words, ArrowFiles().read, settings.k)
    lexicon, corpus = local_corpus(documents, vocabulary, settings, stages)
    return fit_corpus(corpus, lexicon, settings, seeds, stages)


def local_corpus(
    documents: Any, vocabulary: Iterable[str] | None, settings: FitSettings, stages: Stages
) -> tuple[Lexicon, Corpus]:
    with stages("counts", "Counting words"):
        lexicon, counts = count_documents(documents, vocabulary, settings)
        keys = word_keys(lexicon.words, settings.seed)
        return lexicon, MatrixCorpus(counts, keys, settings.drop_duplicates)


def fit_corpus(
    corpus: Corpus, lexicon: Lexicon, settings: FitSettings, seeds: SeedLists, stages: Stages
) -> TopicModel:
    indices = seed_indices(seeds, lexicon.words)
    share = held_out_share(corpus.census, 0.05) if settings.passes is None else 0
    learner = sketched_learner(corpus, lexicon, settings, share, stages)
    topics = learner.topics(settings, indices)
    return warned(build_model(topics, learner, lexicon, settings, seeds), topics)


def sketched_learner(
    corpus: Corpus, lexicon: Lexicon, settings: FitSettings, held_share: float, stages: Stages
) -> Learner:
    census, size = corpus.census, len(lexicon.words)
    require_documents(census)
    projection = plan_projection(settings, settings.k, size)
    if settings.min_anchor_df or settings.k > size // 10:
        # There may be too few candidates, and counting them costs far less than the sketch.
        totals = {"frequencies": np.zeros(size)}
        corpus.add_up(_frequencies, size, totals)
        anchor_threshold(
            totals["frequencies"], census.documents, settings.k, settings.min_anchor_df
        )
    with stages("sketch", "Sketching"):
        keys, weighting = word_keys(lexicon.words, settings.seed), plan_weighting(settings, census)
        budget = settings.task_memory * 10**6
        sketch = sketch_corpus(corpus, keys, projection, weighting, budget, (held_share, 1))
        held = HeldOut(corpus.collect((0, held_share)), held_share, keys) if held_share else None
    documents = census.documents - (held.counts.shape[0] if held else 0)
    return Learner(sketch, documents, lexicon.words, corpus, held, stages)


def build_model(
    topics: Topics, learner: Learner, lexicon: Lexicon, settings: FitSettings, seeds: SeedLists
) -> TopicModel:
    """Number the topics by prevalence, and round them to the float32 that is stored."""
    k, census, prevalence = settings.k, learner.corpus.census, topics.prevalence
    anchors = [lexicon.words[word] for word in topics.anchors]
    order = sorted(range(k), key=lambda topic: (-round(prevalence[topic], 6), anchors[topic]))
    names = [name for name, _ in seeds] + [None] * (k - len(seeds))
    word_topic = topics.joint.take(order, axis=1) / prevalence[order].astype(np.float32)
    projection = learner.sketch.projection
    used = replace(settings, seed_words=seeds or None, projection=projection.kind)
    if projection.kind != "none":
        used = replace(used, dimensions=projection.dimensions)
    return TopicModel(
        topic_word=word_topic.astype(np.float64).T,
        vocabulary=lexicon.words,
        alpha=topics.alpha[order],
        anchors=[anchors[topic] for topic in order],
        prevalence=prevalence[order] / prevalence.sum(),
        topic_correlations=topics.correlations[np.ix_(order, order)].round(4),
        topic_ids=np.arange(k),
        settings=json.loads(json.dumps(asdict(used))),
        summary={
            "documents": census.documents,
            "skipped_documents": census.skipped,
            "duplicate_documents": census.duplicates,
            "tokens": census.tokens,
            "words": len(lexicon.words),
            "refine_passes": topics.passes,
            "seconds": dict(learner.stages.seconds),
        },
        _names=[names[topic] for topic in order],
        _next_topic_id=k,
        _tokenizer=lexicon.tokenizer,
    )


def warned(model: TopicModel, topics: Topics) -> TopicModel:
    model.summary["warnings"] = fit_warnings(model, topics.real_directions)
    for message in model.summary["warnings"]:
        warnings.warn(message, TopicWarning, stacklevel=4)
    return model


def _frequencies(batches: Iterable[sp.csr_matrix], size: int) -> Iterator[tuple[str, np.ndarray]]:
    each = (np.bincount(batch.indices, minlength=size) for batch in batches)
    yield "frequencies", sum(each, np.zeros(size))
