"""From documents to a sketch that can be stored and merged."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spark_anchor.corpus.counting import counted, unfiltered
from spark_anchor.corpus.counts import Corpus, word_totals
from spark_anchor.corpus.documents import Documents, as_documents
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.corpus.learning import Survey, extended
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.errors import InputError
from spark_anchor.learn.memory import memory_needs
from spark_anchor.learn.plan import plan_projection, plan_weighting, require_documents
from spark_anchor.learn.sample import draw_sample, sample_budget
from spark_anchor.learn.sketch import Weighting, sketch_corpus
from spark_anchor.model.intake import fingerprints
from spark_anchor.model.stored import MODEL
from spark_anchor.model.topic_model import TopicModel, open_model
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.base import checked, switch
from spark_anchor.settings.fitting import StoredSketchSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.sketches.agreement import FILTERS, given_only, inherited, with_stop_words
from spark_anchor.sketches.corpus_sketch import CorpusSketch, open_sketch
from spark_anchor.sketches.stored import SKETCH, SUMS, Body
from spark_anchor.storage.files import files_for
from spark_anchor.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

_UNKNOWN_CAP = 10_000  # for sketches like a model that does not record its own


@takes(StoredSketchSettings)
def sketch_documents(
    documents: Any,
    vocabulary: Iterable[str] | None = None,
    *,
    like: CorpusSketch | TopicModel | str | os.PathLike[str] | None = None,
    same_vocabulary: bool = False,
    **options: "Unpack[keywords.Sketch]",
) -> CorpusSketch:
    """Sketch documents in this process, with no JVM. They are given as to `fit_topics`."""
    return plan_sketch(like, same_vocabulary, options)(as_documents(documents, vocabulary))


def plan_sketch(
    like: Any, same_vocabulary: bool, options: Mapping[str, Any]
) -> Callable[[Documents], CorpusSketch]:
    """Settle the options, so that a wrong one is refused before any document is read."""
    settings = StoredSketchSettings.from_keywords(options)
    if checked("same_vocabulary", switch, same_vocabulary) and like is None:
        raise InputError("--same-vocabulary has no vocabulary to copy. Add --like SKETCH_OR_MODEL.")
    if like is None:
        return partial(_counted_sketch, settings, None, [], None, None, None)
    like = _open_like(like)
    made_with, tokenizer = like.settings, like._tokenizer
    if made_with.get("projection") == "none":
        made_with = made_with | {"projection": None, "dimensions": None}
    if with_stop_words(tokenizer, options) != tokenizer:
        raise InputError(
            "--like copies the stop words, and --stop-words has more, or --drop-words or "
            "--keep-words changes them. Leave it out here, and give it to the fit, which applies "
            "it to all the sketches."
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
    is_fixed = fixed if same_vocabulary else None
    return partial(_counted_sketch, settings, tokenizer, like.vocabulary, words, is_fixed, cap)


def _counted_sketch(
    settings: StoredSketchSettings,
    tokenizer: Tokenizer | None,
    known: list[str],
    words: list[str] | None,
    is_fixed: bool | None,
    cap: int | None,
    documents: Documents,
) -> CorpusSketch:
    if tokenizer and documents.kind != "counts":
        survey = Survey.of(documents.for_pass())
    if tokenizer and words is None and documents.kind == "text":
        # Days agree on phrases, but may bring new words.
        tokenizer = tokenizer.with_terms(dropped={}, unknown_phrases=())
        tokenizer = extended(tokenizer, dict.fromkeys(known, 0.0), survey.sample, ["phrases"])
    lightly = unfiltered(settings, tokenizer is not None, words is not None)
    with counted(documents, lightly, tokenizer, words) as (lexicon, corpus):
        lexicon = lexicon if is_fixed is None else replace(lexicon, is_fixed=is_fixed)
        if tokenizer and documents.kind != "counts":
            lexicon = replace(lexicon, seen=survey.seen)
        return _sketch(lexicon, corpus, settings, cap)


def _open_like(given: Any) -> CorpusSketch | TopicModel:
    if isinstance(given, str | os.PathLike):
        path = str(os.fspath(given))
        files = files_for(path)
        if files.kind(path) != "folder":
            raise InputError(f"--like {path} is no sketch or model. Give the folder of one.")
        only_in_sketches = {SKETCH.manifest_name, *SKETCH.entries}.difference(MODEL.entries)
        is_sketch = not only_in_sketches.isdisjoint(files.names(path))
    else:
        is_sketch = isinstance(given, CorpusSketch)
    return open_sketch(given) if is_sketch else open_model(given)


def _sketch(
    lexicon: Lexicon, corpus: Corpus, settings: StoredSketchSettings, cap: int | None
) -> CorpusSketch:
    census, size = corpus.census, len(lexicon.words)
    require_documents(census)
    corpus.rows.check_memory(memory_needs(settings, size), size)
    settings = replace(settings, projection=settings.projection or "striped")
    projection = plan_projection(settings, 1, size)
    used = json.loads(json.dumps(asdict(replace(settings, dimensions=projection.dimensions))))
    weighting = plan_weighting(settings, census)
    if cap and weighting.cap:
        weighting = Weighting(weighting.kind, cap)

    with stage("sketch", "Sketching"):
        keys = word_keys(lexicon.keys, settings.seed)
        sketch = sketch_corpus(corpus, keys, projection, weighting, settings.task_memory * 10**6)
        tokens = word_totals(corpus)[1]
    with stage("sample", "Sampling documents"):
        sample = draw_sample(corpus, sketch, sample_budget(used))
    sums = dict(zip(SUMS, [*sketch.sums.T, tokens], strict=True))
    words = pa.table({"word": pa.array(lexicon.words, pa.large_string()), **sums})
    return CorpusSketch(
        settings=used,
        summary={
            "documents": census.documents,
            "skipped_documents": census.skipped,
            "duplicate_documents": census.duplicates,
            **(
                {"near_duplicate_documents": census.near_duplicates}
                if lexicon.tokenizer.terms
                else {}
            ),
            "sample_documents": len(sample.keys),
            "tokens": census.tokens,
            "words": size,
        },
        _tokenizer=lexicon.tokenizer,
        _weighting=weighting,
        _fixed_vocabulary=lexicon.is_fixed,
        _fingerprints=fingerprints(lexicon, corpus),
        _seen=lexicon.seen,
        _body=Body(words, sample, sketch.products, sketch.whole_middle()),
    )
