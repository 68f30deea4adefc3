"""The whole fit, written once against the corpus seam."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from spark_anchor.learn.corpus import Corpus, MatrixCorpus
from spark_anchor.learn.hashing import word_keys
from spark_anchor.learn.lowrank import Spectrum
from spark_anchor.learn.plan import (
    anchor_threshold,
    plan_projection,
    plan_weighting,
    require_documents,
)
from spark_anchor.learn.sketch import sketch_corpus
from spark_anchor.learn.spectral import anchor_topics, plain_rows
from spark_anchor.model.counting import Lexicon, count_documents
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.progress import Stages
from spark_anchor.settings.fitting import FitSettings


def fit_topics(
    documents: Any, vocabulary: Iterable[str] | None = None, *, k: int, **options: Any
) -> TopicModel:
    settings = FitSettings.from_keywords({"k": k, **options})
    stages = Stages()
    with stages("counts", "Counting words"):
        lexicon, counts = count_documents(documents, vocabulary, settings)
        keys = word_keys(lexicon.words, settings.seed)
        corpus = MatrixCorpus(counts, keys, settings.drop_duplicates)
    return fit_corpus(corpus, lexicon, settings, stages)


def fit_corpus(
    corpus: Corpus, lexicon: Lexicon, settings: FitSettings, stages: Stages
) -> TopicModel:
    census, k, words = corpus.census, settings.k, lexicon.words
    require_documents(census)
    projection = plan_projection(settings, k, len(words))
    with stages("sketch", "Sketching"):
        keys = word_keys(words, settings.seed)
        weighting = plan_weighting(settings, census)
        sketch = sketch_corpus(corpus, keys, projection, weighting, settings.task_memory * 10**6)
    with stages("anchors", "Finding anchors"):
        usable = sketch.frequencies * (sketch.row_sums > 0)
        threshold = anchor_threshold(usable, census.documents, k, settings.min_anchor_df)
        candidates = np.array(sorted(np.flatnonzero(usable >= threshold), key=words.__getitem__))
        factor = Spectrum(sketch).factor(k)
        topics = anchor_topics(
            plain_rows(sketch), sketch.row_sums, factor, candidates, settings.clean_up
        )
    return TopicModel(
        topic_word=(topics.joint / topics.prevalence).astype(np.float32).astype(float).T,
        vocabulary=words,
        alpha=topics.alpha,
        anchors=[words[i] for i in topics.anchors],
        prevalence=topics.prevalence,
        topic_correlations=topics.correlations,
        topic_ids=np.arange(k),
        settings=asdict(settings),
        summary={
            "documents": census.documents,
            "skipped_documents": census.skipped,
            "duplicate_documents": census.duplicates,
            "tokens": census.tokens,
            "words": len(words),
            "seconds": stages.seconds,
            "warnings": [],
        },
        _names=[None] * k,
        _next_topic_id=k,
        _tokenizer=lexicon.tokenizer,
    )
