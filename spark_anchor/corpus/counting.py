"""From documents to a lexicon and cached counts.

The tokeniser first learns from a sample of the text. Then all is tokenised once. Each batch's bags,
which name their own words, are cached until the vocabulary is known, and are then renumbered.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.counts import MIN_TOKENS, PACKED, Corpus, lengths_of, pack
from spark_anchor.corpus.documents import Documents, pieces
from spark_anchor.corpus.frequencies import (
    CELLS,
    PartialSums,
    SummedFrequencies,
    bucket_count,
    cell_row,
)
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.corpus.learning import Survey, settled_on
from spark_anchor.corpus.lexicon import (
    Lexicon,
    candidates,
    chosen_lexicon,
    filters_columns,
    kept_columns,
    require_words,
    settled,
)
from spark_anchor.corpus.near_copies import MARKED, band_cells, near_copies
from spark_anchor.corpus.seen_rows import SeenRows, hash_rows
from spark_anchor.corpus.vectors import (
    VECTOR,
    check_width,
    checked_vocabulary,
    counts_to_vectors,
    vector_sizes,
)
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes
from spark_anchor.runtime.progress import log, stage
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.storage.files import read_file
from spark_anchor.text.bags import Bags, moved
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.learning import for_vocabulary, learned, with_rare_forms
from spark_anchor.text.pruning import LoosePhrases, find_loose_phrases, prune_tokenizer
from spark_anchor.text.repeats import signatures, text_hashes
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.terms import WordMap, strings
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import summed_frequencies

_BAGS = -1  # the bucket of a cell that holds bags
_TALLIES = -2  # and of one that counts a batch's rows, those with a word, and those with two
_NO_TALLY = pa.schema(dict.fromkeys(["rows", "filled", "usable", "mark"], pa.int64())).empty_table()
_WIDE = 1 << 18  # columns of counts, beyond which a fit leaves out the empty ones
_MARKS = 1 << 63
_PACKED_TEXTS = pa.schema([*PACKED, *MARKED])
_PACKED_VECTORS = pa.schema([*PACKED, ("row", pa.int64())])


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
            (lexicon, packed), rows = _from_vectors(documents, choice, words, settings), 0
        else:
            lexicon, packed, rows = _from_text(documents, choice, words, settings, release)
        corpus = Corpus(packed, len(lexicon.words), settings.drop_duplicates, rows)
        if documents.kind == "counts":
            seen = corpus.rows.select(["row"]).merge(_remember_rows, None, SeenRows())
            lexicon = replace(lexicon, seen=seen)
        if near := corpus.census.near_duplicates:
            log.info(f"  {near:,} near-copies of other documents are left out of the fit")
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
    width, used = sizes[0], None
    check_width(width, given is not None)
    if words is None and width > _WIDE and isinstance(settings, FitSettings):
        used = np.array(sorted(rows.merge(_columns_in_use, width, _Columns())), int)
        require_words(1, len(used))
    if used is not None and 2 * len(used) < width:
        named = None if given is None else checked_vocabulary(given, width)
        names = [named[column] if named else str(column) for column in used.tolist()]
        rows = rows.map(_only_columns, pa.schema({"document": VECTOR}), (used, width))
    else:
        names, used = checked_vocabulary(given, width), None
    words, tokenizer, places = words or names, choice.first, np.arange(len(names))
    if words != names:
        places = tokenizer.places(names, words)
    if filters_columns(settings):
        totals = {"frequencies": np.zeros(len(names)), "rows": np.zeros(1)}
        rows.reduce(_tally_vectors, len(names), totals)
        found = places >= 0
        frequencies = np.bincount(places[found], totals["frequencies"][found], len(words))
        size = int(totals["rows"][0])
        tokenizer, kept = kept_columns(choice, words, frequencies.astype(np.int64), size, settings)
        places = np.where(kept[places], places, -1)  # so that size and indices stay as given
    lexicon = Lexicon(tokenizer, words, True, columns=None if used is None else (used, width))
    shared = places, word_keys(lexicon.keys, settings.seed), string_hashes(strings(names))
    return lexicon, rows.map(_pack_vectors, _PACKED_VECTORS, shared)


def _remember_rows(batches: Batches, _: None) -> SeenRows:
    hashes = (batch["row"].to_numpy() for batch in batches)
    return SeenRows.from_hash_batches(hashes)


class _Columns(set[int]):
    merge = set.update


def _columns_in_use(batches: Batches, width: int) -> _Columns:
    found = _Columns()
    for counts, _ in pieces(batches, width):
        found.update(np.unique(counts.indices).tolist())
    return found


def _only_columns(batches: Batches, shared: tuple[np.ndarray, int]) -> Batches:
    used, width = shared
    for counts, _ in pieces(batches, width):
        arrays = counts.data.astype(float), np.searchsorted(used, counts.indices), counts.indptr
        narrow = sp.csr_matrix(arrays, (counts.shape[0], len(used)))
        yield pa.record_batch([counts_to_vectors(narrow)], ["document"])


def _tally_vectors(batches: Batches, width: int) -> Arrays:
    frequencies, rows = np.zeros(width), np.zeros(1)
    for counts, _ in pieces(batches, width):
        frequencies += np.bincount(counts.indices, minlength=width)
        rows += np.count_nonzero(np.diff(counts.indptr))
    return [("frequencies", frequencies), ("rows", rows)]


def _pack_vectors(batches: Batches, shared: tuple[np.ndarray, np.ndarray, np.ndarray]) -> Batches:
    places, keys, name_hashes = shared
    stays = np.array_equal(places, np.arange(len(keys)))
    for counts, _ in pieces(batches, len(places)):
        packed = pack(counts if stays else moved(counts, places, len(keys)).sorted_indices(), keys)
        yield packed.append_column("row", pa.array(hash_rows(counts, name_hashes)))


def _from_text(
    documents: Documents,
    choice: TokenizerChoice,
    words: list[str] | None,
    settings: SketchSettings,
    release: ExitStack,
) -> tuple[Lexicon, Dataset, int]:
    """Also returns the number of rows."""
    rows, given = documents.for_pass(), words or documents.vocabulary
    is_text, tokenizer, seen = documents.kind == "text", choice.first, None
    sample: Callable[[], Bags] | None = None
    survey = Survey() if choice.is_given else Survey.of(rows)
    if not is_text:
        sample = lambda: tokenizer.named(survey.sample.token_bags())  # noqa: E731
    elif not choice.is_given:
        texts = survey.sample
        tokenizer, sampled = settled_on(choice, texts.texts)
        tokenizer = for_vocabulary(tokenizer, given) if given else tokenizer
        assert tokenizer.terms
        known = dict.fromkeys(given or (), 0.0)
        tokenizer, own = learned(tokenizer, texts.texts, sampled, known, tokenizer.terms.learns)
        bags = tokenizer.count(own)
        sample, seen = lambda: bags, None if texts.is_whole else bags.words
    signs = is_text and settings.drop_near_duplicates and tokenizer.terms is not None
    shared = tokenizer, bucket_count(rows), rows.slots * signs
    cells = rows.map(_tokenise, CELLS, shared).cache()
    release.callback(cells.release)
    frequencies = release.enter_context(SummedFrequencies(cells, EVIDENCE_WORDS))
    if not is_text:
        tokenizer = settled(choice, frequencies.top)
    tallies = cells.between("bucket", _TALLIES, _BAGS).collect()["cell"]
    tally = pa.concat_tables([_NO_TALLY, *(table_from_bytes(cell.as_buffer()) for cell in tallies)])
    all_rows, filled, usable, mark = (sum(column.to_pylist()) for column in tally.columns)
    joined = WordMap()
    if given is None:
        filled = filled or all_rows  # if there is no word, the error counts the rows
        table = candidates(frequencies.each, tokenizer, filled, settings)
        if seen is not None:
            tokenizer, joined = with_rare_forms(tokenizer, table, seen)
            table = summed_frequencies([table.set_column(0, "word", joined(table["word"]))])
        lexicon = chosen_lexicon(table, tokenizer, filled, settings, sample, usable)
    else:
        lexicon = Lexicon(tokenizer, given, is_fixed=True)
    if isinstance(settings, FitSettings) and not choice.is_given:
        lexicon = replace(lexicon, tokenizer=prune_tokenizer(lexicon.tokenizer, lexicon.words))
    loose = find_loose_phrases(tokenizer, lexicon.tokenizer)
    # Bags of tokens were made before the language was known, and still hold its stop words.
    chosen = strings(lexicon.words)
    countable = pc.if_else(tokenizer.stops(chosen), pa.scalar(None, chosen.type), chosen)
    numbering = joined, loose, countable, word_keys(lexicon.keys, settings.seed)
    packed = cells.between("bucket", _BAGS, 0).map(_pack_bags, _PACKED_TEXTS, numbering)
    if signs:
        copies = near_copies(cells).cache()
        release.callback(copies.release)
        if len(copies.first("text")):
            packed = packed.without("text", copies)
    lexicon = replace(
        lexicon, fingerprint=f"{mark % _MARKS:x}" if is_text else "", seen=survey.seen
    )
    return lexicon, packed.select(PACKED.names), all_rows


def _tokenise(batches: Batches, shared: tuple[Tokenizer, int, int]) -> Batches:
    """With a number of slots, this also signs the documents."""
    tokenizer, buckets, slots = shared
    sums = PartialSums(buckets)
    for piece, _ in pieces(batches):
        if slots:
            words = tokenizer.words(piece)
            bags, texts = tokenizer.count(words), text_hashes(words)
            yield from band_cells(texts, signatures(words), slots)
        else:
            bags, texts = tokenizer(piece), np.zeros(len(piece), np.int64)
        yield cell_row(_BAGS, _stored(bags, texts))
        lengths = lengths_of(bags.counts)
        tally = (
            len(piece),
            int((lengths > 0).sum()),
            int((lengths >= MIN_TOKENS).sum()),
            _mark(piece),
        )
        yield cell_row(_TALLIES, pa.table([[number] for number in tally], schema=_NO_TALLY.schema))
        yield from sums.add(bags.document_frequencies(), len(piece))
    yield from sums.flush()


def _mark(texts: pa.Array) -> int:
    """Return a sum of the texts' hashes, which does not depend on their order."""
    if not pa.types.is_large_string(texts.type):
        return 0
    return int(string_hashes(texts.cast(pa.large_binary()).drop_null()).sum()) % _MARKS


def _pack_bags(
    batches: Batches, shared: tuple[WordMap, LoosePhrases, pa.Array, np.ndarray]
) -> Batches:
    joined, loose, words, keys = shared
    for batch in batches:
        for cell in batch["cell"]:
            bags, texts = _loaded(table_from_bytes(cell.as_buffer()))
            packed = pack(loose.count_in(Bags(joined(bags.words), bags.counts), words), keys)
            yield pa.record_batch([*packed.columns, texts], schema=_PACKED_TEXTS)


def _stored(bags: Bags, texts: np.ndarray) -> pa.Table:
    counts = bags.counts
    small = counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0))))
    arrays = {
        "words": bags.words,
        "texts": texts,
        "indptr": counts.indptr,
        "indices": counts.indices,
        "data": small,
    }
    return pa.table({name: pa.ListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()})


def _loaded(row: pa.Table) -> tuple[Bags, pa.Array]:
    words, texts, *arrays = (column[0].values for column in row.columns)
    indptr, indices, data = (array.to_numpy() for array in arrays)
    shape = len(indptr) - 1, len(words)
    counts = sp.csr_matrix((data.astype(np.float32), indices, indptr), shape=shape)
    return Bags(words, counts), texts
