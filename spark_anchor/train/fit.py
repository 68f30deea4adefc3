"""The whole fit: count, sketch, find anchors, refine. It runs wherever the documents are."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counting import counted
from spark_anchor.corpus.counts import Census, Corpus
from spark_anchor.corpus.documents import Documents, as_documents
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.corpus.vectors import checked_vocabulary
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.fit.alignment import aligned
from spark_anchor.fit.consensus import consensus
from spark_anchor.fit.diagnostics import fit_warnings
from spark_anchor.fit.from_sketch import Refit
from spark_anchor.fit.seeds import read_seeds, seed_indices
from spark_anchor.infer.tables import SparseTopics, selection
from spark_anchor.learn.fit import learned, sparse_topics
from spark_anchor.learn.memory import memory_needs
from spark_anchor.learn.plan import held_out_share, require_documents
from spark_anchor.learn.sketch import Sketch
from spark_anchor.learn.start import AnchorFinder
from spark_anchor.learn.topics import Topics, strongest
from spark_anchor.model.history import History
from spark_anchor.model.intake import fingerprints
from spark_anchor.model.state import counts_of, sparse_counts
from spark_anchor.model.topic_model import TopicModel, open_model
from spark_anchor.runtime.progress import stage, timing
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.fitting import FitSettings, SeedLists
from spark_anchor.settings.signatures import takes
from spark_anchor.sketches.corpus_sketch import CorpusSketch, open_sketch

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


@takes(FitSettings)
def fit_topics(
    documents: Any = None,
    vocabulary: Iterable[str] | None = None,
    *,
    k: int,
    sketch: CorpusSketch | str | os.PathLike[str] | None = None,
    align_to: Any = None,
    **options: "Unpack[keywords.Fit]",
) -> TopicModel:
    """Fit k topics in this process, with no JVM.

    `documents` is strings, token lists, or a documents x words matrix of counts whose columns
    `vocabulary` names. With a `sketch` they only refine its topics, and may be left out.
    `align_to` is a model, its path, or a list of those.
    """
    given = {"k": k, **options}
    settings = FitSettings.from_keywords(given)
    listed = align_to if isinstance(align_to, list | tuple) else [align_to]
    earlier = [open_model(one) for one in listed if one is not None]
    if documents is None and (sketch is None or vocabulary is not None):
        raise InputError("There are no documents. Give some, or give sketch= and no vocabulary.")
    if sketch is not None and settings.runs > 1:
        raise InputError("A sketch has one seed, and --runs needs several. Leave out --sketch.")
    documents = None if documents is None else as_documents(documents, vocabulary)
    columns = None
    with timing() as seconds:
        if sketch is None:
            model, topics, columns = _from_documents(documents, settings)
        else:
            model, topics = _from_sketch(sketch, documents, given)
    model = aligned(model, earlier) if earlier else model
    found = list(map(TopicWarning, fit_warnings(model, topics.real_directions)))
    model.summary.update(seconds=seconds, warnings=list(map(str, found)))
    for warning in found:
        warnings.warn(warning, stacklevel=2)
    return _widened(model, columns, documents.vocabulary) if documents and columns else model


def _from_documents(documents: Documents, settings: FitSettings) -> tuple[TopicModel, Topics, Any]:
    seeds = read_seeds(settings.seed_words, settings.k)
    with counted(documents, settings) as (lexicon, corpus):
        indices = seed_indices(seeds, lexicon)
        share = held_out_share(corpus.census, 0.05) if settings.passes is None else 0
        sketching = partial(sketched, corpus, lexicon, held_share=share, seeds=indices)
        if settings.runs > 1:
            finder, topics = consensus(sketching, corpus, settings, indices)
        else:
            topics = learned(finder := sketching(settings), corpus, settings, indices)
    settings = replace(settings, min_anchor_df=finder.threshold(settings))
    model = build_model(topics, finder.sketch, corpus.census, lexicon, settings, seeds)
    return (
        _remembering(model, fingerprints(lexicon, corpus), lexicon.seen, lexicon.is_fixed),
        topics,
        lexicon.columns,
    )


def _from_sketch(
    sketch: Any, documents: Documents | None, options: Mapping[str, Any]
) -> tuple[TopicModel, Topics]:
    """Refine on `documents`, or else on the sketch's sample. `options` are those given."""
    with stage("load", "Reading the sketch"):
        refit = Refit(sketch := open_sketch(sketch), documents, options)
    settings, lexicon = refit.settings, refit.lexicon
    seeds = read_seeds(settings.seed_words, settings.k)
    indices = seed_indices(seeds, lexicon)
    with refit.corpus() as corpus:
        finder = refit.finder(corpus)
        topics = learned(finder, corpus, settings, indices)
    settings = replace(settings, min_anchor_df=finder.threshold(settings))
    if topics.passes:
        with stage("complete", "Extending the topics to the whole sketch"):
            topics = refit.completed(topics, corpus.census)
    model = build_model(topics, finder.sketch, corpus.census, lexicon, settings, seeds)
    model.summary.update(refit.summary, refined_documents=model.summary["documents"])
    return _remembering(model, sketch._fingerprints, sketch._seen, sketch._fixed_vocabulary), topics


def _widened(model: TopicModel, columns: tuple[np.ndarray, int], names: Any) -> TopicModel:
    """Put the empty columns back. The model is then sparse, whatever its k."""
    used, width = columns
    spread, topics = selection(used, width).T.tocsr(), model._topic_word
    if not model._is_sparse:
        floors = np.zeros(len(used), np.float32), np.ones(model.k, np.float32)
        topics = SparseTopics(sp.csr_matrix(topics.T, dtype=np.float32), *floors)
    return model._with(
        topic_word=SparseTopics(
            spread @ topics.cells, spread @ topics.word_floor, topics.topic_floor
        ),
        vocabulary=names or checked_vocabulary(None, width),
        topic_correlations=sp.csr_matrix(model._correlations),
        summary=model.summary | {"words": width},
        _counts=spread @ sparse_counts(counts_of(model)),
    )


def _remembering(
    model: TopicModel, inputs: list[str], seen: SeenRows, is_fixed: bool
) -> TopicModel:
    return model._with(_history=History(model.k, is_fixed, dict.fromkeys(inputs, 1.0)), _seen=seen)


def sketched(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: FitSettings,
    held_share: float,
    seeds: Sequence[np.ndarray],
) -> AnchorFinder:
    require_documents(corpus.census)
    corpus.rows.check_memory(memory_needs(settings, len(lexicon.words)), len(lexicon.words))
    with stage("sketch", "Sketching"):
        return AnchorFinder.sketching(corpus, lexicon.keys, settings, held_share, seeds)


def build_model(
    topics: Topics,
    sketch: Sketch,
    census: Census,
    lexicon: Lexicon,
    settings: FitSettings,
    seeds: SeedLists,
) -> TopicModel:
    """Number the topics by prevalence, and round them to the float32 that is stored."""
    k, prevalence = settings.k, topics.prevalence
    anchors = [lexicon.words[word] for word in topics.anchors]
    order = sorted(range(k), key=lambda topic: (-round(prevalence[topic], 6), anchors[topic]))
    names = [name for name, _ in seeds] + [None] * (k - len(seeds))
    counts: Any = None if topics.counts is None else topics.counts[:, order]
    if sp.issparse(counts):
        topic_word: Any = sparse_topics(counts := counts.sorted_indices(), topics.longest)
    else:
        topic_word = np.empty(topics.joint.shape).T
        sizes = prevalence[order].astype(np.float32)
        for words in chunks(len(lexicon.words), 8192):  # whole copies would rival the sketch
            topic_word.T[words] = topics.joint[words].take(order, axis=1) / sizes
    projection = sketch.projection
    # Under "auto", only the short documents have one topic.
    per_document = {0: "several", np.inf: "one"}.get(topics.longest, "auto")
    used = replace(
        settings,
        **lexicon.settings(settings),
        seed_words=seeds or None,
        projection=projection.kind,
        dimensions=projection.dimensions,
        refine_passes=topics.passes,
    )
    return TopicModel(
        topic_word=topic_word,
        vocabulary=lexicon.words,
        alpha=topics.alpha[order],
        anchors=[anchors[topic] for topic in order],
        prevalence=prevalence[order] / prevalence.sum(),
        topic_correlations=strongest(topics.correlations[order][:, order]),
        topic_ids=np.arange(k),
        settings=json.loads(json.dumps(asdict(used))) | {"topics_per_document": per_document},
        summary={
            "documents": census.documents,
            "skipped_documents": census.skipped,
            "duplicate_documents": census.duplicates,
            "near_duplicate_documents": census.near_duplicates,
            "tokens": census.tokens,
            "words": len(lexicon.words),
            "length_cap": sketch.weighting.cap,
            "refine_passes": topics.passes,
            "topics_per_document": "one" if topics.longest else "several",
        }
        | ({} if topics.stability is None else {"stability": topics.stability[order].tolist()}),
        _names=[names[topic] for topic in order],
        _next_topic_id=k,
        _tokenizer=lexicon.tokenizer,
        _longest=topics.longest,
        _counts=sparse_counts(counts) if topics.longest else None,
    )
