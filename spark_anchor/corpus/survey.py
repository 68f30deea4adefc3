"""What one pass over the documents tells before they are counted: a sample, and their hashes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import split_into_pieces
from spark_anchor.corpus.seen_rows import SeenRows, hash_rows
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import hash_strings
from spark_anchor.text.learning import mark_boilerplate, teach_tokenizer
from spark_anchor.text.new_languages import add_languages, count_frequencies
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning import words as tuning

_BETWEEN_TOKENS = "\x1f"  # A list of tokens is sampled as one string.
_NO_TEXTS = pa.array([], pa.large_binary())


class TextSample:
    """The distinct texts with the lowest hashes, so neither order nor partitioning matters."""

    def __init__(self) -> None:
        self._corpus_bytes = 0
        self._limit = np.uint64(2**64 - 1)  # Every text with a lower hash is in the sample.
        self._hashes = np.zeros(0, np.uint64)
        self._shortened = _NO_TEXTS
        self._whole = _NO_TEXTS  # kept only while the whole corpus fits

    @property
    def is_whole(self) -> bool:
        """Whether the sample holds all of the corpus."""
        return self._corpus_bytes <= tuning.SAMPLE_BYTES

    @property
    def texts(self) -> pa.Array:
        """The sampled texts, as binaries."""
        return self._whole if self.is_whole else self._shortened

    def count_tokens(self, tokenizer: Tokenizer) -> Bags:
        """Return a sample of lists of tokens as bags of the tokeniser's terms."""
        lists = pc.split_pattern(self._shortened.cast(pa.large_string()), _BETWEEN_TOKENS)
        return tokenizer.translate(Bags.from_lists(lists))

    def teach(
        self,
        tokenizer: Tokenizer,
        known: Mapping[str, float],
        skipping: Collection[str] = (),
        notices_languages: bool = False,
    ) -> Tokenizer:
        """Return a tokeniser with what these texts teach, except for the lessons in `skipping`.

        The `known` terms, given with their remembered tokens, keep their forms and spellings.
        """
        if not tokenizer.from_text:
            return tokenizer
        words = scan_words(self.texts, tokenizer)
        if notices_languages:
            tokenizer = add_languages(tokenizer, count_frequencies(words))
        words = words.remove(mark_boilerplate(words, tokenizer))
        lessons = set(tokenizer.learns).difference(skipping)
        return teach_tokenizer(tokenizer, self.texts, words, known, lessons)[0]

    def add(self, documents: pa.Array) -> None:
        """Consider more texts or lists of tokens for the sample."""
        if pa.types.is_large_list(documents.type):
            between = pa.scalar(_BETWEEN_TOKENS, pa.large_string())
            joined = pc.binary_join(pc.list_slice(documents, 0, tuning.SAMPLED_TOKENS), between)
            whole = shortened = joined.cast(pa.large_binary()).drop_null()
        else:
            whole = documents.cast(pa.large_binary()).drop_null()
            shortened = _shorten(whole)
        self._corpus_bytes += pc.sum(pc.binary_length(whole)).as_py() or 0
        self._absorb(hash_strings(shortened), shortened, whole)

    def merge(self, other: "TextSample") -> None:
        """Become the sample of both corpora."""
        self._limit = min(self._limit, other._limit)
        self._corpus_bytes += other._corpus_bytes
        self._absorb(other._hashes, other._shortened, other._whole)

    def _absorb(self, hashes: np.ndarray, shortened: pa.Array, whole: pa.Array) -> None:
        is_low = hashes < self._limit
        if not is_low.all():
            hashes = hashes[is_low]
            shortened = shortened.filter(is_low)
        hashes, first = np.unique(np.r_[self._hashes, hashes], return_index=True)
        shortened = pa.concat_arrays([self._shortened, shortened])
        fits = np.cumsum(pc.binary_length(shortened).to_numpy()[first]) <= tuning.SAMPLE_BYTES
        if not fits.all():
            self._limit = min(self._limit, hashes[fits.argmin()])
        is_kept = hashes < self._limit
        self._hashes = hashes[is_kept]
        self._shortened = shortened.take(first[is_kept])
        if self.is_whole:
            self._whole = pa.concat_arrays([self._whole, whole]).take(first)
        else:
            self._whole = _NO_TEXTS


@dataclass
class Survey:
    """A sample of some documents, and the memory of their rows."""

    sample: TextSample = field(default_factory=TextSample)  # It is empty for counts.
    seen: SeenRows = field(default_factory=SeenRows)

    @classmethod
    def take(cls, rows: Dataset, word_keys: np.ndarray | None = None) -> "Survey":
        """Read the column "document". Counts need the keys of their words."""
        return rows.merge(_survey_partition, word_keys, cls())

    def merge(self, other: "Survey") -> None:
        """Become the survey of both."""
        self.sample.merge(other.sample)
        self.seen.merge(other.seen)


def _survey_partition(batches: Batches, word_keys: np.ndarray | None) -> Survey:
    sample = TextSample()

    def hash_pieces() -> Iterator[np.ndarray]:
        for piece, _ in split_into_pieces(batches, 0 if word_keys is None else len(word_keys)):
            if word_keys is None:
                sample.add(piece)
            yield hash_rows(piece, word_keys)

    return Survey(sample, SeenRows.from_hash_batches(hash_pieces()))


def _shorten(texts: pa.Array) -> pa.Array:
    """Keep only the start and the end of each long text."""
    most_bytes = tuning.SAMPLED_HEAD_BYTES + tuning.SAMPLED_TAIL_BYTES
    is_long = pc.greater(pc.binary_length(texts), most_bytes)
    if not is_long.true_count:
        return texts
    long = texts.filter(is_long) if is_long.false_count else texts
    heads = pc.binary_slice(long, 0, tuning.SAMPLED_HEAD_BYTES)
    tails = pc.binary_slice(long, -tuning.SAMPLED_TAIL_BYTES, 2**40)
    short = pc.binary_join_element_wise(heads, tails, pa.scalar(b" . ", pa.large_binary()))
    return pc.replace_with_mask(texts, is_long, short)
