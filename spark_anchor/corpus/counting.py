"""From documents to a lexicon and cached counts.

Text is read and tokenised once. Each batch's bags, which name their own words, are cached until
the vocabulary is known, and are then renumbered. Only if the detected language has rules of its
own, such as a segmenter, is the text tokenised again.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.counts import PACKED, Corpus, pack
from spark_anchor.corpus.documents import Documents, pieces
from spark_anchor.corpus.frequencies import (
    CELLS,
    PartialSums,
    SummedFrequencies,
    bucket_count,
    cell_row,
)
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.corpus.lexicon import (
    Lexicon,
    chosen_words,
    filters_columns,
    kept_columns,
    require_words,
    settled,
)
from spark_anchor.corpus.vectors import checked_vocabulary, vector_sizes
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.storage.files import read_file
from spark_anchor.text.bags import Bags, moved
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer

_BAGS = -1  # the bucket of a cell that holds bags


@contextmanager
def counted(
    documents: Documents,
    settings: SketchSettings,
    tokenizer: Tokenizer | None = None,
    words: list[str] | None = None,
) -> Iterator[tuple[Lexicon, Corpus]]:
    """Count with this tokeniser and only these words, or else as the settings say."""
    choice = TokenizerChoice(settings, documents.kind == "text", read_file, tokenizer)
    with stage("counts", "Counting words"), ExitStack() as release:
        if documents.kind == "counts":
            lexicon, packed = _from_vectors(documents, choice, words, settings)
        else:
            lexicon, packed = _from_text(documents, choice, words, settings, release)
        corpus = Corpus(packed, len(lexicon.words), settings.drop_duplicates)
    with corpus:
        yield lexicon, corpus


def unfiltered(settings: SketchSettings, has_tokenizer: bool, has_words: bool) -> SketchSettings:
    """Apply only the filters that were asked for, and none to words that are given."""
    if has_tokenizer:  # the files that its stop words came from may be gone
        settings = replace(settings, language=None, stop_words=None)
    if has_words:
        settings = replace(settings, min_df=None, max_df=None, vocab_size=None)
    return replace(settings, min_df=settings.min_df or 1, max_df=settings.max_df or 1.0)


def _from_vectors(
    documents: Documents, choice: TokenizerChoice, words: list[str] | None, settings: SketchSettings
) -> tuple[Lexicon, Dataset]:
    rows = documents.rows.select({"document": documents.column})
    sizes = vector_sizes(rows.first("document")).to_pylist()
    require_words(len(sizes), sum(sizes))
    given = (documents.names_for(words) or words) if words else documents.vocabulary
    names = checked_vocabulary(given, sizes[0])
    words, tokenizer, places = words or names, choice.first, np.arange(len(names))
    if words != names:
        places = pc.index_in(pa.array(names), pa.array(words)).fill_null(-1).to_numpy()
    if filters_columns(settings):
        totals = {"frequencies": np.zeros(len(names)), "rows": np.zeros(1)}
        rows.reduce(_tally_vectors, len(names), totals)
        found = places >= 0
        frequencies = np.bincount(places[found], totals["frequencies"][found], len(words))
        size = int(totals["rows"][0])
        tokenizer, kept = kept_columns(choice, words, frequencies.astype(np.int64), size, settings)
        places = np.where(kept[places], places, -1)  # so that size and indices stay as given
    shared = places, word_keys(words, settings.seed)
    return Lexicon(tokenizer, words, is_fixed=True), rows.map(_pack_vectors, PACKED, shared)


def _tally_vectors(batches: Batches, width: int) -> Arrays:
    frequencies, rows = np.zeros(width), np.zeros(1)
    for counts, _ in pieces(batches, width):
        frequencies += np.bincount(counts.indices, minlength=width)
        rows += counts.shape[0]
    return [("frequencies", frequencies), ("rows", rows)]


def _pack_vectors(batches: Batches, shared: tuple[np.ndarray, np.ndarray]) -> Batches:
    places, keys = shared
    stays = np.array_equal(places, np.arange(len(keys)))
    for counts, _ in pieces(batches, len(places)):
        yield pack(counts if stays else moved(counts, places, len(keys)).sorted_indices(), keys)


def _from_text(
    documents: Documents,
    choice: TokenizerChoice,
    words: list[str] | None,
    settings: SketchSettings,
    release: ExitStack,
) -> tuple[Lexicon, Dataset]:
    rows, given = documents.for_pass(), words or documents.vocabulary

    def tokenised(tokenizer: Tokenizer) -> tuple[Dataset, SummedFrequencies]:
        cells = rows.map(_tokenise, CELLS, (tokenizer, bucket_count(rows))).cache()
        release.callback(cells.release)
        return cells, release.enter_context(SummedFrequencies(cells, EVIDENCE_WORDS))

    cells, frequencies = tokenised(choice.first)
    tokenizer = settled(choice, frequencies.top)
    if documents.kind == "text" and tokenizer.own_rules != choice.first.own_rules:
        release.close()
        cells, frequencies = tokenised(tokenizer)
    if given is None:
        chosen = chosen_words(frequencies.each, tokenizer, frequencies.documents, settings)
    else:
        chosen = pa.array(given, pa.large_string())
    lexicon = Lexicon(tokenizer, chosen.to_pylist(), is_fixed=given is not None)
    # Bags made before the language was known still hold its stop words.
    countable = pc.if_else(tokenizer.stops(chosen), pa.scalar(None, chosen.type), chosen)
    shared = countable, word_keys(lexicon.words, settings.seed)
    return lexicon, cells.between("bucket", _BAGS, 0).map(_pack_bags, PACKED, shared)


def _tokenise(batches: Batches, shared: tuple[Tokenizer, int]) -> Batches:
    tokenizer, sums = shared[0], PartialSums(shared[1])
    for piece, _ in pieces(batches):
        bags = tokenizer(piece)
        yield cell_row(_BAGS, _stored(bags))
        yield from sums.add(bags.document_frequencies(), len(piece))
    yield from sums.flush()


def _pack_bags(batches: Batches, shared: tuple[pa.Array, np.ndarray]) -> Batches:
    words, keys = shared
    for batch in batches:
        for cell in batch["cell"]:
            yield pack(_loaded(table_from_bytes(cell.as_buffer())).counts_in(words), keys)


def _stored(bags: Bags) -> pa.Table:
    counts = bags.counts
    small = counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0))))
    arrays = {
        "words": bags.words,
        "indptr": counts.indptr,
        "indices": counts.indices,
        "data": small,
    }
    return pa.table({name: pa.ListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()})


def _loaded(row: pa.Table) -> Bags:
    words, *arrays = (column[0].values for column in row.columns)
    indptr, indices, data = (array.to_numpy() for array in arrays)
    shape = len(indptr) - 1, len(words)
    return Bags(words, sp.csr_matrix((data.astype(np.float32), indices, indptr), shape=shape))
