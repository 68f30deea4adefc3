"""From documents to a sketch that can be stored and merged."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.hashing import document_keys, word_keys
from spark_anchor.errors import InputError
from spark_anchor.learn.plan import plan_projection, plan_weighting, require_documents
from spark_anchor.learn.sample import ENTRY_BYTES, draw_sample
from spark_anchor.learn.sketch import Weighting, sketch_corpus
from spark_anchor.model.alignment import open_model
from spark_anchor.model.sources import Counted, LocalSource, Source, count_lightly
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.progress import Stages
from spark_anchor.settings.base import checked, switch
from spark_anchor.settings.fitting import StoredSketchSettings
from spark_anchor.sketches.agreement import FILTERS, given_only, inherited, with_stop_words
from spark_anchor.sketches.corpus_sketch import CorpusSketch, FilesFor, local_files, open_sketch
from spark_anchor.sketches.stored import SKETCH, SUMS, Body

_UNKNOWN_CAP = 10_000  # for sketches like a model that does not record its own


def sketch_documents(
    documents: Any,
    vocabulary: Iterable[str] | None = None,
    *,
    like: CorpusSketch | TopicModel | str | os.PathLike[str] | None = None,
    same_vocabulary: bool = False,
    **options: Any,
) -> CorpusSketch:
    """Sketch documents in this process, with no JVM. They are given as to `fit_topics`.

    Options are those of `spark-anchor sketch`, in snake_case.
    """
    stages = Stages()
    source = LocalSource(documents, vocabulary, stages)
    return sketch_source(source, options, like, same_vocabulary, local_files, stages)


def sketch_source(
    source: Source,
    options: Mapping[str, Any],
    like: Any,
    same_vocabulary: bool,
    files_for: FilesFor,
    stages: Stages,
) -> CorpusSketch:
    settings = StoredSketchSettings.from_keywords(options)
    if checked("same_vocabulary", switch, same_vocabulary) and like is None:
        raise InputError("--same-vocabulary has no vocabulary to copy. Add --like SKETCH_OR_MODEL.")
    if like is None:
        with count_lightly(source, settings) as counted:
            return _sketch(counted, settings, None, stages)

    like = _open_like(like, files_for)
    made_with, tokenizer = like.settings, like._tokenizer
    if made_with.get("projection") == "none":
        made_with = made_with | {"projection": None}
    if with_stop_words(tokenizer, options, lambda path: files_for(path).read(path)) != tokenizer:
        raise InputError(
            "--like copies the stop words, and --stop-words has more. Leave it out here, and give "
            "it to `fit --sketch`, which removes them from all the sketches."
        )
    options = inherited(options, made_with, tokenizer, "What --like names")
    if isinstance(like, CorpusSketch):
        kept = ("sample_memory", *(FILTERS if same_vocabulary else ()))
        options = {name: made_with[name] for name in kept} | given_only(options)
        cap, fixed = like._weighting.cap, like._fixed_vocabulary
    else:
        cap, fixed = like.summary.get("length_cap", _UNKNOWN_CAP), True
    settings = StoredSketchSettings(**options)
    words = like.vocabulary if same_vocabulary else None
    with count_lightly(source, settings, tokenizer, words) as counted:
        if same_vocabulary:
            counted = counted._replace(fixed_vocabulary=fixed)
        return _sketch(counted, settings, cap, stages)


def sample_budget(settings: Mapping[str, Any]) -> int:
    """In entries."""
    return int(settings["sample_memory"] * 10**6 / ENTRY_BYTES)


def _open_like(given: Any, files_for: FilesFor) -> CorpusSketch | TopicModel:
    if isinstance(given, str | os.PathLike):
        path = str(os.fspath(given))
        files = files_for(path)
        if files.kind(path) != "folder":
            raise InputError(f"--like {path} is no sketch or model. Give the folder of one.")
        is_sketch = not {SKETCH.manifest_name, *SKETCH.entries}.isdisjoint(files.names(path))
    else:
        is_sketch = isinstance(given, CorpusSketch)
    return open_sketch(given, files_for) if is_sketch else open_model(given, files_for)


def _sketch(
    counted: Counted, settings: StoredSketchSettings, cap: int | None, stages: Stages
) -> CorpusSketch:
    lexicon, corpus, fixed_vocabulary = counted
    census, size = corpus.census, len(lexicon.words)
    require_documents(census)
    settings = replace(settings, projection=settings.projection or "striped")
    projection = plan_projection(settings, 1, size)
    used = json.loads(json.dumps(asdict(replace(settings, dimensions=projection.dimensions))))
    weighting = plan_weighting(settings, census)
    if cap and weighting.cap:
        weighting = Weighting(weighting.kind, cap)

    with stages("sketch", "Sketching"):
        keys = word_keys(lexicon.words, settings.seed)
        sketch = sketch_corpus(corpus, keys, projection, weighting, settings.task_memory * 10**6)
        totals = {"tokens": np.zeros(size), "fingerprint": np.zeros(4)}
        corpus.add_up(_tally, keys, totals)
    with stages("sample", "Sampling documents"):
        sample = draw_sample(corpus, sketch, sample_budget(used))
    sums = dict(zip(SUMS, [*sketch.sums.T, totals["tokens"]], strict=True))
    words = pa.table({"word": pa.array(lexicon.words, pa.large_string()), **sums})
    fingerprint = blake2b(totals["fingerprint"].astype("<u8").tobytes(), digest_size=16)
    return CorpusSketch(
        settings=used,
        summary={
            "documents": census.documents,
            "skipped_documents": census.skipped,
            "duplicate_documents": census.duplicates,
            "sample_documents": len(sample.keys),
            "tokens": census.tokens,
            "words": size,
        },
        _tokenizer=lexicon.tokenizer,
        _weighting=weighting,
        _fixed_vocabulary=fixed_vocabulary,
        _fingerprints=[fingerprint.hexdigest()],
        _body=Body(words, sample, sketch.products, sketch.whole_middle()),
    )


def _tally(batches: Iterable[sp.csr_matrix], keys: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The documents' keys are summed 16 bits at a time, which float64 does exactly in any order."""
    tokens, fingerprint = np.zeros(len(keys)), np.zeros(4)
    for batch in batches:
        tokens += np.bincount(batch.indices, batch.data, len(keys))
        fingerprint += document_keys(batch, keys).astype("<i8").view("<u2").reshape(-1, 4).sum(0)
    yield "tokens", tokens
    yield "fingerprint", fingerprint
