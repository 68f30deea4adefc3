"""The whole fit, written once against the corpus seam."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from spark_anchor.corpus.counting import Lexicon
from spark_anchor.corpus.counts import Corpus
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.fit.diagnostics import fit_warnings
from spark_anchor.fit.from_sketch import Refit
from spark_anchor.fit.seeds import read_seeds, seed_indices
from spark_anchor.learn.fit import Learner
from spark_anchor.learn.plan import held_out_share
from spark_anchor.learn.topics import Topics
from spark_anchor.model.alignment import aligned, open_models
from spark_anchor.model.learner import sketched_learner
from spark_anchor.model.sources import LocalSource, Source
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.progress import Stages
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.fitting import FitSettings, SeedLists
from spark_anchor.sketches.corpus_sketch import CorpusSketch, FilesFor, local_files, open_sketch
from spark_anchor.storage.files import ArrowFiles


def fit_topics(
    documents: Any = None,
    vocabulary: Iterable[str] | None = None,
    *,
    k: int,
    sketch: CorpusSketch | str | os.PathLike[str] | None = None,
    align_to: Any = None,
    **options: Any,
) -> TopicModel:
    """Fit k topics in this process, with no JVM.

    `documents` is strings, token lists, or a documents x words matrix of counts whose columns
    `vocabulary` names. With a `sketch` they only refine its topics, and may be left out.
    `align_to` is a model, its path, or a list of those. Options are those of `spark-anchor fit`,
    in snake_case.
    """
    options, stages = {"k": k, **options}, Stages()
    settings, earlier = FitSettings.from_keywords(options), open_models(align_to, local_files)
    if documents is None and (sketch is None or vocabulary is not None):
        raise InputError("There are no documents. Give some, or give sketch= and no vocabulary.")
    if sketch is not None:
        source = None if documents is None else LocalSource(documents, vocabulary, stages)
        return fit_sketch(sketch, source, options, earlier, local_files, stages)
    seeds = read_seeds(settings.seed_words, ArrowFiles().read, settings.k)
    lexicon, corpus = local_corpus(documents, vocabulary, settings, stages)
    return fit_corpus(corpus, lexicon, settings, seeds, stages, earlier)


def local_corpus(
    documents: Any, vocabulary: Iterable[str] | None, settings: FitSettings, stages: Stages
) -> tuple[Lexicon, Corpus]:
    with LocalSource(documents, vocabulary, stages)(settings) as counted:
        return counted.lexicon, counted.corpus


def fit_corpus(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: FitSettings,
    seeds: SeedLists,
    stages: Stages,
    earlier: Sequence[TopicModel] = (),
) -> TopicModel:
    indices = seed_indices(seeds, lexicon.words)
    share = held_out_share(corpus.census, 0.05) if settings.passes is None else 0
    learner = sketched_learner(corpus, lexicon, settings, share, stages, indices)
    topics = learner.topics(settings, indices)
    return _finished(build_model(topics, learner, lexicon, settings, seeds), topics, earlier)


def fit_sketch(
    sketch: Any,
    source: Source | None,
    options: Mapping[str, Any],
    earlier: Sequence[TopicModel],
    files_for: FilesFor,
    stages: Stages,
) -> TopicModel:
    """Refine on `source`, or else on the sketch's sample. `options` are those that were given."""

    def read(path: str) -> bytes:
        return files_for(path).read(path)

    with stages("load", "Reading the sketch"):
        refit = Refit(open_sketch(sketch, files_for), source, options, read)
    settings, lexicon = refit.settings, refit.lexicon
    seeds = read_seeds(settings.seed_words, read, settings.k)
    indices = seed_indices(seeds, lexicon.words)
    with refit.learner(stages) as learner:
        topics = learner.topics(settings, indices)
    if topics.passes:
        with stages("complete", "Extending the topics to the whole sketch"):
            topics = refit.completed(topics, learner.corpus.census)
    model = build_model(topics, learner, lexicon, settings, seeds)
    model.summary.update(refit.summary, refined_documents=model.summary["documents"])
    return _finished(model, topics, earlier)


def build_model(
    topics: Topics, learner: Learner, lexicon: Lexicon, settings: FitSettings, seeds: SeedLists
) -> TopicModel:
    """Number the topics by prevalence, and round them to the float32 that is stored."""
    k, census, prevalence = settings.k, learner.corpus.census, topics.prevalence
    anchors = [lexicon.words[word] for word in topics.anchors]
    order = sorted(range(k), key=lambda topic: (-round(prevalence[topic], 6), anchors[topic]))
    names = [name for name, _ in seeds] + [None] * (k - len(seeds))
    word_topic, sizes = np.empty(topics.joint.shape), prevalence[order].astype(np.float32)
    for words in chunks(len(word_topic), 8192):  # whole copies would rival the sketch in size
        word_topic[words] = topics.joint[words].take(order, axis=1) / sizes
    projection = learner.sketch.projection
    used = replace(settings, seed_words=seeds or None, projection=projection.kind)
    if projection.kind != "none":
        used = replace(used, dimensions=projection.dimensions)
    return TopicModel(
        topic_word=word_topic.T,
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
            "length_cap": learner.sketch.weighting.cap,
            "refine_passes": topics.passes,
            "seconds": dict(learner.stages.seconds),
        },
        _names=[names[topic] for topic in order],
        _next_topic_id=k,
        _tokenizer=lexicon.tokenizer,
    )


def _finished(model: TopicModel, topics: Topics, earlier: Sequence[TopicModel]) -> TopicModel:
    model = aligned(model, earlier) if earlier else model
    model.summary["warnings"] = fit_warnings(model, topics.real_directions)
    for message in model.summary["warnings"]:
        warnings.warn(message, TopicWarning, stacklevel=4)
    return model
