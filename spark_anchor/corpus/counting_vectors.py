"""Make a corpus of documents that are counts already. Their columns keep their numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents, split_into_pieces
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.lexicon import Lexicon, UsedColumns
from spark_anchor.corpus.packing import PACKED, pack_counts
from spark_anchor.corpus.seen_rows import SeenRows, hash_rows
from spark_anchor.corpus.vectors import (
    VECTOR,
    check_vocabulary,
    check_width,
    counts_to_vectors,
    get_vector_sizes,
)
from spark_anchor.corpus.vocabulary import require_some_words, select_columns
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.text.arrays import as_strings
from spark_anchor.text.bags import move_columns
from spark_anchor.text.choice import TokenizerChoice
from spark_anchor.text.hashes import hash_strings
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer

_WIDE = 1 << 18  # Beyond so many columns, a fit leaves out the empty ones.
_PACKED_WITH_HASH = pa.schema([*PACKED, ("row", pa.int64())])


class _Numbering(NamedTuple):
    places: np.ndarray  # the word that each column counts, or -1
    word_keys: np.ndarray
    column_hashes: np.ndarray  # by which rows are remembered


def count_vectors(
    documents: Documents,
    settings: SketchSettings,
    tokenizer: Tokenizer | None,
    words: list[str] | None,
) -> tuple[Lexicon, Corpus]:
    """Cache counts, with the arguments of `count_documents`."""
    choice = None if tokenizer else TokenizerChoice(settings, is_text=False)
    tokenizer = tokenizer or choice.first  # type: ignore[union-attr]
    rows = documents.rows.select({"document": documents.column})
    sizes = get_vector_sizes(rows.first("document")).to_pylist()
    require_some_words(len(sizes), sum(sizes))
    width = sizes[0]
    given = (documents.name_columns(words) or words) if words else documents.vocabulary
    check_width(width, given is not None)

    used = None
    if words is None and width > _WIDE and isinstance(settings, FitSettings):
        used = _find_used_columns(rows, width)
    if used is None:
        names = check_vocabulary(given, width)
    else:
        named = None if given is None else check_vocabulary(given, width)
        names = [named[column] if named else str(column) for column in used.columns.tolist()]
        rows = rows.map(_keep_used_columns, pa.schema({"document": VECTOR}), used)

    words = words or names
    places = np.arange(len(names)) if words == names else tokenizer.locate(names, words)
    if _asks_for_filters(settings):
        frequencies, filled_rows = _count_holders(rows, places, words)
        if choice:
            tokenizer = choice.settle(frequencies.filter(frequencies["df"].to_numpy() > 0))
        tokenizer, is_kept = select_columns(frequencies, tokenizer, filled_rows, settings)
        places = np.where(is_kept[places], places, -1)

    lexicon = Lexicon(Reader(tokenizer, words), is_fixed=True, used_columns=used)
    keys = hash_words(lexicon.reader.keys, settings.seed)
    numbering = _Numbering(places, keys, hash_strings(as_strings(names)))
    packed = rows.map(_pack_vectors, _PACKED_WITH_HASH, numbering)
    corpus = Corpus(packed, len(words), settings.drop_duplicates)
    seen = corpus.rows.select(["row"]).merge(_remember_rows, None, SeenRows())
    return replace(lexicon, seen=seen), corpus


def _asks_for_filters(settings: SketchSettings) -> bool:
    """Counts are taken as they are, unless a filter is asked for."""
    names = "language", "stop_words", "min_df", "max_df", "vocab_size"
    return bool(settings.drop_words) or any(getattr(settings, name) is not None for name in names)


def _find_used_columns(rows: Dataset, width: int) -> UsedColumns | None:
    """Return the columns that are not empty, if they are under half."""
    columns = np.array(sorted(rows.merge(_gather_columns, width, _Columns())), int)
    require_some_words(1, len(columns))
    return UsedColumns(columns, width) if 2 * len(columns) < width else None


def _count_holders(rows: Dataset, places: np.ndarray, words: list[str]) -> tuple[pa.Table, int]:
    """Return each `word` with its `df`, and the number of rows that are not empty."""
    totals = {"frequencies": np.zeros(len(places)), "rows": np.zeros(1)}
    rows.reduce(_tally_vectors, len(places), totals)
    is_word = places >= 0
    df = np.bincount(places[is_word], totals["frequencies"][is_word], len(words))
    return pa.table({"word": words, "df": df.astype(np.int64)}), int(totals["rows"][0])


class _Columns(set[int]):
    merge = set.update


def _gather_columns(batches: Batches, width: int) -> _Columns:
    found = _Columns()
    for counts, _ in split_into_pieces(batches, width):
        found.update(np.unique(counts.indices).tolist())
    return found


def _keep_used_columns(batches: Batches, used: UsedColumns) -> Batches:
    for counts, _ in split_into_pieces(batches, used.width):
        columns = np.searchsorted(used.columns, counts.indices)
        shape = counts.shape[0], len(used.columns)
        narrow = sp.csr_matrix((counts.data.astype(float), columns, counts.indptr), shape)
        yield pa.record_batch([counts_to_vectors(narrow)], ["document"])


def _tally_vectors(batches: Batches, width: int) -> Arrays:
    frequencies = np.zeros(width)
    rows = np.zeros(1)
    for counts, _ in split_into_pieces(batches, width):
        frequencies += np.bincount(counts.indices, minlength=width)
        rows += np.count_nonzero(np.diff(counts.indptr))
    return [("frequencies", frequencies), ("rows", rows)]


def _pack_vectors(batches: Batches, numbering: _Numbering) -> Batches:
    width = len(numbering.word_keys)
    columns_stay = np.array_equal(numbering.places, np.arange(width))
    for counts, _ in split_into_pieces(batches, len(numbering.places)):
        hashes = hash_rows(counts, numbering.column_hashes)
        if not columns_stay:
            counts = move_columns(counts, numbering.places, width).sorted_indices()
        yield pack_counts(counts, numbering.word_keys).append_column("row", pa.array(hashes))


def _remember_rows(batches: Batches, _: None) -> SeenRows:
    return SeenRows.from_hash_batches(batch["row"].to_numpy() for batch in batches)
