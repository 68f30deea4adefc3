"""The whole fit: count, sketch, learn, and put the model together. It runs on either engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.lexicon import Lexicon, UsedColumns
from spark_anchor.corpus.vectors import check_vocabulary
from spark_anchor.errors import InputError
from spark_anchor.runtime.ahead import compile_ahead
from spark_anchor.runtime.progress import advise, stage, timing
from spark_anchor.settings.base import Options
from spark_anchor.settings.fitting import FitSettings, SeedLists
from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.text.reader import Reader
from spark_anchor.topics.alignment import align_model
from spark_anchor.topics.diagnostics import list_warnings, recommend_encoder
from spark_anchor.topics.flagging import flag_junk
from spark_anchor.topics.history import History
from spark_anchor.topics.model import Model, Summary, refresh_captions
from spark_anchor.train.consensus import learn_consensus
from spark_anchor.train.learning import learn_topics
from spark_anchor.train.refit import Refit
from spark_anchor.train.seeds import locate_seeds, read_seeds
from spark_anchor.train.teaching.cue_rates import learn_cues
from spark_anchor.train.teaching.lesson import check_teaching, prepare_lesson
from spark_anchor.train.training_set import Learned, TrainingSet


class _Fitted(NamedTuple):
    model: Model
    real_directions: int | None
    used_columns: UsedColumns | None = None
    warnings: Sequence[str] = ()
    sampled_texts: pa.Array | None = None


def fit_model(
    documents: Documents | None,
    sketch: MergeableSketch | None,
    options: Options,
    earlier: Sequence[Model] = (),
) -> Model:
    """Fit documents, a stored sketch or both, and carry over the ids of `earlier` models.

    What is amiss is listed in the model's summary, under "warnings".
    """
    compile_ahead("fit")
    with timing() as seconds:
        if sketch is not None:
            fitted = _fit_sketch(sketch, documents, options)
        else:
            assert documents is not None
            fitted = _fit_documents(documents, FitSettings.from_keywords(options))
    model = align_model(fitted.model, earlier) if earlier else fitted.model
    model = replace(model, topics=flag_junk(model.topics, model.reader, np.arange(model.k)))
    model = refresh_captions(model, fitted.sampled_texts)
    warnings = [*fitted.warnings, *list_warnings(model, fitted.real_directions)]
    model.summary.update(seconds=seconds, warnings=warnings)
    if documents and documents.kind == "text" and (advice := recommend_encoder(model)):
        advise(advice)
    if documents and fitted.used_columns:
        model = _restore_empty_columns(model, fitted.used_columns, documents.vocabulary)
    return model


def _fit_documents(documents: Documents, settings: FitSettings) -> _Fitted:
    seeds = read_seeds(settings.seed_words, settings.k)
    supplied = check_teaching(documents, settings)
    with count_documents(documents, settings) as (lexicon, corpus):
        seed_words = locate_seeds(seeds, lexicon.reader)
        lesson = prepare_lesson(documents, supplied, lexicon, corpus.census, settings)
        sketch = partial(
            TrainingSet.sketch, corpus, lexicon.reader, seeds=seed_words, lesson=lesson
        )
        if settings.runs > 1:
            data, learned = learn_consensus(sketch, settings)
        else:
            data = sketch(settings)
            learned = learn_topics(data, settings)
    if lesson:
        topics = replace(learned.topics, vectors=lesson.word_vectors)
        learned = learned._replace(topics=learn_cues(topics, lesson.sample))
    model = build_model(learned, data, lexicon, settings, seeds)
    # The user's categories are as many as they are, whatever the sketch shows.
    real_directions = None if learned.scorecard else learned.real_directions
    warnings = lesson.warnings if lesson else ()
    return _Fitted(model, real_directions, lexicon.used_columns, warnings, lexicon.sampled_texts)


def _fit_sketch(sketch: MergeableSketch, documents: Documents | None, options: Options) -> _Fitted:
    """Find the anchors in a stored sketch, and refine on the documents or else on its sample."""
    if options.get("encoder") or (documents and documents.is_annotated):
        raise InputError(
            "An encoder, embeddings and categories need a fit of the documents themselves. Leave "
            "out --sketch."
        )
    with stage("load", "Reading the sketch"):
        refit = Refit(sketch, documents, options)
    seeds = read_seeds(refit.settings.seed_words, refit.settings.k)
    with refit.open_training_set(locate_seeds(seeds, refit.lexicon.reader)) as data:
        learned = learn_topics(data, refit.settings)
    with stage("complete", "Extending the topics to the whole sketch"):
        learned = learned._replace(topics=refit.complete(learned, data.corpus.census))
    model = build_model(learned, data, refit.lexicon, refit.settings, seeds)
    summary = model.summary | refit.summary | {"refined_documents": model.summary["documents"]}
    history = replace(model.history, inputs=dict.fromkeys(sketch.fingerprints, 1.0))
    return _Fitted(replace(model, summary=summary, history=history), learned.real_directions)


def build_model(
    learned: Learned, data: TrainingSet, lexicon: Lexicon, settings: FitSettings, seeds: SeedLists
) -> Model:
    """Number the topics by prevalence, and record how they were made."""
    k = settings.k
    topics = replace(learned.topics, names=[name for name, _ in seeds] + [None] * (k - len(seeds)))
    shares = topics.prevalence.round(6)  # Rounding errors must not decide the order.
    order = sorted(range(k), key=lambda topic: (-shares[topic], topics.anchors[topic]))
    topics = replace(topics.select(order), ids=np.arange(k))

    sketch = data.finder.sketch
    census = data.corpus.census
    used = replace(
        settings,
        **lexicon.fill_in_settings(settings),  # type: ignore[arg-type]
        seed_words=seeds or None,
        projection=sketch.projection.kind,
        dimensions=sketch.projection.dimensions,
        min_anchor_df=data.finder.choose_threshold(settings),
        refine_passes=learned.passes,
    )
    summary: Summary = census.summarize() | {
        "words": len(data.vocabulary),
        "length_cap": sketch.weighting.cap,
        "refine_passes": learned.passes,
        "topics_per_document": "one" if topics.document_model.uses_one_topic else "several",
    }
    if learned.stability is not None:
        summary["stability"] = learned.stability[order].tolist()
    if learned.scorecard:
        summary["categories"] = learned.scorecard.summarize()
    if data.lesson and data.lesson.embedded_rows:
        summary["embedded_documents"] = data.lesson.embedded_rows
    inputs = dict.fromkeys(lexicon.list_fingerprints(census), 1.0)
    return Model(
        reader=lexicon.reader,
        topics=topics,
        history=History(first_k=k, is_fixed=lexicon.is_fixed, inputs=inputs),
        settings=used.to_json() | {"topics_per_document": topics.document_model.option},
        summary=summary,
        seen=lexicon.seen,
    )


def _restore_empty_columns(model: Model, used: UsedColumns, names: list[str] | None) -> Model:
    """Give a model all the columns of its input. It is then sparse, whatever its k."""
    sources = np.full(used.width, -1)
    sources[used.columns] = np.arange(len(used.columns))
    return replace(
        model,
        reader=Reader(model.reader.tokenizer, names or check_vocabulary(None, used.width)),
        topics=model.topics.to_sparse().take_words(sources),
        summary=model.summary | {"words": used.width},
    )
