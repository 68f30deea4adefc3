"""Add sketches up, over the union of their words."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.counts import MIN_WORDS_OF_A_COPY
from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.learn.sample import Sample, sample_budget
from spark_anchor.runtime.progress import log
from spark_anchor.settings.fitting import MergeSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.sketches.agreement import FILTERS, LEARNING, READING, SHARED, described
from spark_anchor.sketches.corpus_sketch import CorpusSketch, open_sketch
from spark_anchor.sketches.stored import SUMS, Body
from spark_anchor.sketches.terms import joint_tokenizer, own_stop_words, translated
from spark_anchor.text.bags import Bags
from spark_anchor.text.lookup import dropped_words
from spark_anchor.text.vocabulary import most_frequent, summed_frequencies

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

DEFAULT_SIZE = 250_000
_MANY_COPIES = 0.2  # of a sketch's documents
_ADDED = "documents", "skipped_documents", "duplicate_documents", "near_duplicate_documents"
_RULED = {"zh", "ja", "tr"}  # these change how all of a text is cut into words
Named = list[tuple[str, CorpusSketch]]


@takes(MergeSettings)
def merge_sketches(
    sketches: Iterable[CorpusSketch | str | os.PathLike[str]], **options: "Unpack[keywords.Merge]"
) -> CorpusSketch:
    """One sketch of all their documents. Those given as paths are read a part at a time."""
    size = MergeSettings.from_keywords(options).vocab_size
    given = list(sketches) if isinstance(sketches, Iterable) else []
    if isinstance(sketches, str) or not given:
        raise InputError("There is nothing to merge. Give a list of sketches, or of their paths.")
    named = [
        (
            f"sketch {number}" if isinstance(one, CorpusSketch) else str(one),
            open_sketch(one),
        )
        for number, one in enumerate(given, 1)
    ]
    return _merged(named, size)


def _merged(named: Named, size: int | None) -> CorpusSketch:
    sketches = [sketch for _, sketch in named]
    settings = _shared_settings(named)
    _check_reading(named)
    _refuse_repeats(named)
    fixed = all(sketch._fixed_vocabulary for sketch in sketches)
    tokenizer = joint_tokenizer(sketches, fixed)
    terms = [translated(sketch, tokenizer, fixed) for sketch in sketches]
    body = _added(named, terms, _union(sketches, terms, fixed, size), settings)
    return CorpusSketch(
        settings=settings,
        summary={
            **{
                name: sum(sketch.summary.get(name, 0) for sketch in sketches)
                for name in _ADDED
                if any(name in sketch.summary for sketch in sketches)
            },
            "sample_documents": len(body.sample.keys),
            "tokens": int(pc.sum(body.words["tokens"]).as_py()),
            "words": len(body.words),
        },
        _tokenizer=tokenizer,
        _weighting=max((sketch._weighting for sketch in sketches), key=lambda one: one.cap or 0),
        _fixed_vocabulary=fixed,
        _fingerprints=sorted(mark for sketch in sketches for mark in sketch._fingerprints),
        _seen=reduce(SeenRows.plus, (sketch._seen for sketch in sketches)),
        _body=body,
    )


def _shared_settings(named: Named) -> dict[str, Any]:
    (first_name, first), every = named[0], [sketch.settings for _, sketch in named]
    for name, sketch in named:
        for option in SHARED:
            ours, theirs = first.settings[option], sketch.settings[option]
            if ours != theirs:
                raise _unlike(first_name, described(option, ours), name, described(option, theirs))
    varied = [
        name for name in (*READING, *FILTERS) if len({repr(one.get(name)) for one in every}) > 1
    ]
    least = min(one["sample_memory"] for one in every)
    newest = max(every, key=len)  # a sketch of release 0.1.0 has fewer options
    varied = [name for name in varied if name not in LEARNING]
    return newest | dict.fromkeys(varied) | {"sample_memory": least}


def _check_reading(named: Named) -> None:
    """Detection may find a second language on some days only. That alone is no reason to refuse."""
    first_name, first = named[0]
    for name, sketch in named:
        ours, theirs = first._tokenizer, sketch._tokenizer
        if set(ours.languages) == set(theirs.languages):
            if own_stop_words(ours) != own_stop_words(theirs):
                lists = (
                    f"a list of {len(dropped_words(one.with_terms(dropped={}), ())):,} stop words"
                    for one in (ours, theirs)
                )
                raise _unlike(first_name, next(lists), name, f"another, {next(lists)}")
        elif not (
            set(ours.languages) & set(theirs.languages)
            and _RULED & set(ours.languages) == _RULED & set(theirs.languages)
            and first.settings["language"] is sketch.settings["language"] is None
            and first.settings["stop_words"] == sketch.settings["stop_words"]
        ):
            codes = [described("language", one.languages or "none") for one in (ours, theirs)]
            raise _unlike(first_name, codes[0], name, codes[1])
    tokenizers = [sketch._tokenizer for _, sketch in named]
    languages = tuple(sorted({code for one in tokenizers for code in one.languages}))
    if any(set(one.languages) != set(languages) for one in tokenizers):
        warnings.warn(
            f"The languages found in the sketches differ, so the stop lists of all are kept: "
            f"{', '.join(languages)}. To fix the languages, sketch with --language or --like.",
            TopicWarning,
            stacklevel=4,
        )


def _unlike(first: str, ours: str, other: str, theirs: str) -> InputError:
    return InputError(
        f"Cannot merge sketches with different settings: {first} has {ours}, and {other} has "
        f"{theirs}. Sketch one of them again, with --like and the other's path."
    )


def _refuse_repeats(named: Named) -> None:
    holders: dict[str, str] = {}
    for name, sketch in named:
        for mark in sketch._fingerprints:
            if mark in holders:
                raise InputError(
                    f"The same sketch would be counted twice: {holders[mark]} and {name} are, or "
                    "were merged from, sketches of the same documents. Leave one of them out."
                )
            holders[mark] = name


def _union(
    sketches: list[CorpusSketch], terms: list[Bags], fixed: bool, size: int | None
) -> pa.Array:
    """Most frequent first, unless the order of the words means something."""
    tables = (
        pa.table({"word": own.words, "df": own.counts.T @ sketch.document_frequencies})
        for sketch, own in zip(sketches, terms, strict=True)
    )
    summed = summed_frequencies([next(tables)])
    for table in tables:
        summed = summed_frequencies([summed, table.cast(summed.schema)])
    size = size or max(DEFAULT_SIZE, *(sketch.summary["words"] for sketch in sketches))
    kept = most_frequent(summed, size)
    if len(kept) < len(summed):
        log.info(f"  Keeping the {size:,} most frequent of {len(summed):,} words")
    if fixed or all(sketch.summary["words"] == len(summed) for sketch in sketches):
        kept = summed.filter(pc.is_in(summed["word"], kept["word"].combine_chunks()))
    return kept["word"].combine_chunks()


def _added(named: Named, terms: list[Bags], words: pa.Array, settings: Mapping[str, Any]) -> Body:
    dimensions, sample = settings["dimensions"], Sample.empty(len(words))
    products = np.zeros((len(words), dimensions), np.float32)
    middle, sums = np.zeros((dimensions, dimensions)), np.zeros((len(SUMS), len(words)))
    for (name, sketch), own in zip(named, terms, strict=True):
        body, moves = sketch._body, own.counts_in(words)
        more, added = body.sample, np.array([moves.T @ body.words[n].to_numpy() for n in SUMS])
        frequencies = added[SUMS.index("df")]
        np.minimum(frequencies, sketch.summary["documents"], out=frequencies)
        sums += added
        for rows, block in body.blocks("products"):
            sources = moves[rows].T.tocsr()
            targets = np.flatnonzero(np.diff(sources.indptr))
            products[targets] += sources[targets] @ block
        for rows, block in body.blocks("middle"):
            middle[rows] += block
        _warn_of_copies(name, more, sample)
        more = replace(more, counts=(more.counts @ moves).sorted_indices())
        sample = sample.joined(more, sample_budget(settings))
    table = pa.table({"word": words, **dict(zip(SUMS, sums, strict=True))})
    return Body(table, sample, products, middle)


def _warn_of_copies(name: str, sample: Sample, before: Sample) -> None:
    """A document is in every sample that reaches its key, so the samples show an overlap."""
    long_enough = np.diff(sample.counts.indptr) >= MIN_WORDS_OF_A_COPY
    copies = np.isin(sample.keys[long_enough & (sample.keys < before.limit)], before.keys)
    if copies.sum() > max(_MANY_COPIES * len(copies), 4):
        warnings.warn(
            f"About {copies.mean():.0%} of the documents in {name} are also in the sketches before "
            "it, and will count twice. Check that the inputs do not overlap.",
            TopicWarning,
            stacklevel=5,
        )
