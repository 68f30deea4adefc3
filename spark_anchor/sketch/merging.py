"""Add sketches up, over the union of their words."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import Options
from spark_anchor.sketch.agreement import FILTERS, LEARNING, READING, SHARED, describe_option
from spark_anchor.sketch.joint_terms import describe_stop_words, translate_words, unite_tokenizers
from spark_anchor.sketch.mergeable import SUMS, LoadedBody, MergeableSketch
from spark_anchor.sketch.sample import Sample, count_sample_entries
from spark_anchor.text.bags import Bags
from spark_anchor.text.frequencies import sum_frequencies, take_most_frequent
from spark_anchor.text.lookup import explain_dropped_words
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning.fit import MANY_SHARED_DOCUMENTS
from spark_anchor.tuning.words import MERGED_VOCABULARY_SIZE, MIN_WORDS_OF_A_COPY

_ADDED = "documents", "skipped_documents", "duplicate_documents", "near_duplicate_documents"
_CUTTING_LANGUAGES = {"zh", "ja", "tr"}  # These change how all of a text is cut into words.


class NamedSketch(NamedTuple):
    """A sketch, with what messages call it."""

    name: str
    sketch: MergeableSketch


def merge_named_sketches(named: list[NamedSketch], vocab_size: int | None) -> MergeableSketch:
    """Return one sketch of all their documents, with at most so many words."""
    sketches = [sketch for _, sketch in named]
    settings = _agree_on_settings(named)
    _check_reading(named)
    _refuse_repeats(named)
    is_fixed = all(sketch.is_fixed for sketch in sketches)
    tokenizer = unite_tokenizers(sketches, is_fixed)
    terms = [translate_words(sketch, tokenizer, is_fixed) for sketch in sketches]
    words = _unite_words(sketches, terms, is_fixed, vocab_size)
    body = _add_bodies(named, terms, words, settings)
    summary = {name: sum(sketch.summary.get(name, 0) for sketch in sketches) for name in _ADDED}
    summary["sample_documents"] = len(body.sample.keys)
    summary["tokens"] = int(pc.sum(body.words["tokens"]).as_py())
    summary["words"] = len(words)
    return MergeableSketch(
        settings=settings,
        summary=summary,
        tokenizer=tokenizer,
        weighting=max((sketch.weighting for sketch in sketches), key=lambda each: each.cap or 0),
        is_fixed=is_fixed,
        fingerprints=sorted(mark for sketch in sketches for mark in sketch.fingerprints),
        seen=reduce(SeenRows.plus, (sketch.seen for sketch in sketches)),
        body=body,
    )


def _agree_on_settings(named: list[NamedSketch]) -> Options:
    """Return the merged sketch's settings, in which an option that varies has no value."""
    first = named[0]
    for name, sketch in named:
        for option in SHARED:
            ours = describe_option(option, first.sketch.settings[option])
            theirs = describe_option(option, sketch.settings[option])
            if first.sketch.settings[option] != sketch.settings[option]:
                raise _refuse_unlike(first.name, ours, name, theirs)
    every = [sketch.settings for _, sketch in named]
    settings = max(every, key=len).copy()  # An older sketch records fewer options.
    for option in {*READING, *FILTERS}.difference(LEARNING):
        if len({repr(each.get(option)) for each in every}) > 1:
            settings[option] = None
    settings["sample_memory"] = min(each["sample_memory"] for each in every)
    return settings


def _check_reading(named: list[NamedSketch]) -> None:
    """Refuse sketches whose languages or stop words differ, unless detection alone is the cause."""
    first = named[0]
    ours = first.sketch.tokenizer
    for name, sketch in named:
        theirs = sketch.tokenizer
        if set(ours.languages) == set(theirs.languages):
            if describe_stop_words(ours) != describe_stop_words(theirs):
                other_list = f"another, {_describe_list(theirs)}"
                raise _refuse_unlike(first.name, _describe_list(ours), name, other_list)
        elif not _differ_by_detection(first.sketch, sketch):
            our_codes = describe_option("language", ours.languages or "none")
            their_codes = describe_option("language", theirs.languages or "none")
            raise _refuse_unlike(first.name, our_codes, name, their_codes)
    found = {frozenset(sketch.tokenizer.languages) for _, sketch in named}
    if len(found) > 1:
        languages = ", ".join(sorted(frozenset().union(*found)))
        warnings.warn(
            f"The languages found in the sketches differ, so the stop lists of all are kept: "
            f"{languages}. To fix the languages, sketch with --language or --like.",
            TopicWarning,
            stacklevel=4,
        )


def _differ_by_detection(one: MergeableSketch, other: MergeableSketch) -> bool:
    """Say whether a second language was merely detected on one day and not on the other."""
    ours = set(one.tokenizer.languages)
    theirs = set(other.tokenizer.languages)
    return (
        not ours.isdisjoint(theirs)
        and _CUTTING_LANGUAGES & ours == _CUTTING_LANGUAGES & theirs
        and one.settings["language"] is other.settings["language"] is None
        and one.settings["stop_words"] == other.settings["stop_words"]
    )


def _describe_list(tokenizer: Tokenizer) -> str:
    words = explain_dropped_words(replace(tokenizer, dropped={}), ())
    return f"a list of {len(words):,} stop words"


def _refuse_unlike(first: str, ours: str, other: str, theirs: str) -> InputError:
    return InputError(
        f"Cannot merge sketches with different settings: {first} has {ours}, and {other} has "
        f"{theirs}. Sketch one of them again, with --like and the other's path."
    )


def _refuse_repeats(named: list[NamedSketch]) -> None:
    holders: dict[str, str] = {}
    for name, sketch in named:
        for mark in sketch.fingerprints:
            if mark in holders:
                raise InputError(
                    f"The same sketch would be counted twice: {holders[mark]} and {name} are, or "
                    "were merged from, sketches of the same documents. Leave one of them out."
                )
            holders[mark] = name


def _unite_words(
    sketches: list[MergeableSketch], terms: list[Bags], is_fixed: bool, size: int | None
) -> pa.Array:
    """Return the words to keep, the most frequent first unless their order means something."""
    summed = pa.schema({"word": pa.large_string(), "df": pa.int64()}).empty_table()
    for sketch, own in zip(sketches, terms, strict=True):
        table = pa.table({"word": own.words, "df": own.counts.T @ sketch.document_frequencies})
        summed = sum_frequencies([summed, table.cast(summed.schema)])
    sizes = [sketch.summary["words"] for sketch in sketches]
    size = size or max(MERGED_VOCABULARY_SIZE, *sizes)
    kept = take_most_frequent(summed, size)
    if len(kept) < len(summed):
        log.info(f"  Keeping the {size:,} most frequent of {len(summed):,} words")
    if is_fixed or set(sizes) == {len(summed)}:
        kept = summed.filter(pc.is_in(summed["word"], kept["word"].combine_chunks()))
    return kept["word"].combine_chunks()


def _add_bodies(
    named: list[NamedSketch], terms: list[Bags], words: pa.Array, settings: Options
) -> LoadedBody:
    dimensions = settings["dimensions"]
    products = np.zeros((len(words), dimensions), np.float32)
    middle = np.zeros((dimensions, dimensions))
    sums = {name: np.zeros(len(words)) for name in SUMS}
    sample = Sample.make_empty(len(words))
    for (name, sketch), own in zip(named, terms, strict=True):
        moves = own.count_in(words)  # the sketch's words x the merged words
        table = sketch.body.words
        for column, total in sums.items():
            added = moves.T @ table[column].to_numpy()
            # A document that holds two forms of a word still counts once.
            total += added.clip(max=sketch.summary["documents"]) if column == "df" else added
        for rows, block in sketch.body.read_blocks("products"):
            sources = moves[rows].T.tocsr()
            targets = np.flatnonzero(np.diff(sources.indptr))
            products[targets] += sources[targets] @ block
        for rows, block in sketch.body.read_blocks("middle"):
            middle[rows] += block
        more = sketch.body.sample
        _warn_of_copies(name, more, sample)
        more = replace(more, counts=(more.counts @ moves).sorted_indices())
        sample = sample.join(more, count_sample_entries(settings))
    return LoadedBody(pa.table({"word": words, **sums}), sample, products, middle)


def _warn_of_copies(name: str, sample: Sample, before: Sample) -> None:
    """A document is in every sample that reaches its key, so the samples show an overlap."""
    is_distinctive = np.diff(sample.counts.indptr) >= MIN_WORDS_OF_A_COPY
    is_copy = np.isin(sample.keys[is_distinctive & (sample.keys < before.limit)], before.keys)
    if is_copy.sum() > max(MANY_SHARED_DOCUMENTS * len(is_copy), 4):
        warnings.warn(
            f"About {is_copy.mean():.0%} of the documents in {name} are also in the sketches "
            "before it, and will count twice. Check that the inputs do not overlap.",
            TopicWarning,
            stacklevel=5,
        )
