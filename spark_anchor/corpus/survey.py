"""A sample of the documents, from which the tokeniser learns on the driver."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import pieces
from spark_anchor.corpus.seen_rows import SeenRows, hash_rows
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.text.bags import Bags
from spark_anchor.text.folding import fold_words
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.learning import learned
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.terms import Terms
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import most_frequent
from spark_anchor.text.words import Words

SAMPLE_BYTES = 8 << 20
_HEAD, _TAIL = 3072, 1024  # bytes of each text, unless the whole corpus fits
_TOKENS, _BETWEEN = 500, "\x1f"  # of a token list, which is sampled as one string


class TextSample:
    """The distinct texts with the lowest hashes, so neither order nor partitioning matters."""

    def __init__(self) -> None:
        self.size, self._limit = 0, np.uint64(2**64 - 1)
        self._hashes = np.zeros(0, np.uint64)
        self._cut = self._whole = pa.array([], pa.large_binary())

    @property
    def is_whole(self) -> bool:
        return self.size <= SAMPLE_BYTES

    @property
    def texts(self) -> pa.Array:
        return self._whole if self.is_whole else self._cut

    def token_bags(self) -> Bags:
        return Bags.from_lists(pc.split_pattern(self._cut.cast(pa.large_string()), _BETWEEN))

    def add(self, documents: pa.Array) -> None:
        if pa.types.is_large_list(documents.type):
            between = pa.scalar(_BETWEEN, pa.large_string())
            documents = pc.binary_join(pc.list_slice(documents, 0, _TOKENS), between)
            whole = cut = documents.cast(pa.large_binary()).drop_null()
        else:
            whole = documents.cast(pa.large_binary()).drop_null()
            cut = _shortened(whole)
        self._absorb(string_hashes(cut), cut, whole, pc.sum(pc.binary_length(whole)).as_py() or 0)

    def merge(self, other: "TextSample") -> None:
        self._limit = min(self._limit, other._limit)
        self._absorb(other._hashes, other._cut, other._whole, other.size)

    def _absorb(self, hashes: np.ndarray, cut: pa.Array, whole: pa.Array, size: int) -> None:
        self.size += size
        if (hashes >= self._limit).any():
            hashes, cut = hashes[hashes < self._limit], cut.filter(hashes < self._limit)
        hashes, first = np.unique(np.r_[self._hashes, hashes], return_index=True)
        cut = pa.concat_arrays([self._cut, cut])
        fits = np.cumsum(pc.binary_length(cut).to_numpy()[first]) <= SAMPLE_BYTES
        if not fits.all():
            self._limit = min(self._limit, hashes[fits.argmin()])
        kept = hashes < self._limit
        self._hashes, self._cut = hashes[kept], cut.take(first[kept])
        self._whole = pa.concat_arrays([self._whole, whole]).take(first) if self.is_whole else _NONE


_NONE = pa.array([], pa.large_binary())


def settled_on(choice: TokenizerChoice, texts: pa.Array) -> tuple[Tokenizer, Words]:
    """The tokeniser for the language of these texts, and their words by its rules."""
    words = choice.first.words(texts)
    plain = Tokenizer(terms=Terms()).count(words).document_frequencies()
    top = most_frequent(plain, EVIDENCE_WORDS).to_pydict()
    tokenizer = choice.settled(dict(zip(top["word"], top["df"], strict=True)))
    if tokenizer.own_rules != choice.first.own_rules:
        return tokenizer, tokenizer.words(texts)
    return tokenizer, replace(words, folded=fold_words(words.spellings, tokenizer.languages))


@dataclass
class Survey:
    """What one pass over the documents tells before they are counted."""

    sample: TextSample = field(default_factory=TextSample)  # empty for counts
    seen: SeenRows = field(default_factory=SeenRows)

    @classmethod
    def of(cls, rows: Dataset, word_keys: np.ndarray | None = None) -> "Survey":
        """Read the column "document". Counts need the keys of their words."""
        return rows.merge(_survey, word_keys, cls())

    def merge(self, other: "Survey") -> None:
        self.sample.merge(other.sample)
        self.seen.merge(other.seen)


def extended(
    tokenizer: Tokenizer, known: Mapping[str, float], sample: TextSample, skipping: Collection[str]
) -> Tokenizer:
    """With what more texts teach, except for the kinds in `skipping`.

    The `known` terms, given with their remembered tokens, keep their forms and spellings.
    """
    if not (tokenizer.terms and tokenizer.terms.from_text):
        return tokenizer
    learns = set(tokenizer.terms.learns).difference(skipping)
    return learned(tokenizer, sample.texts, tokenizer.words(sample.texts), known, learns)[0]


def _survey(batches: Batches, word_keys: np.ndarray | None) -> Survey:
    sample = TextSample()

    def hash_pieces() -> Iterator[np.ndarray]:
        for piece, _rows in pieces(batches, 0 if word_keys is None else len(word_keys)):
            if word_keys is None:
                sample.add(piece)
            yield hash_rows(piece, word_keys)

    return Survey(sample, SeenRows.from_hash_batches(hash_pieces()))


def _shortened(texts: pa.Array) -> pa.Array:
    """The start and the end, where footers are."""
    is_long = pc.greater(pc.binary_length(texts), _HEAD + _TAIL)
    if not is_long.true_count:
        return texts
    long = texts.filter(is_long) if is_long.false_count else texts
    ends = pc.binary_slice(long, 0, _HEAD), pc.binary_slice(long, -_TAIL, 2**40)
    short = pc.binary_join_element_wise(*ends, pa.scalar(b" . ", pa.large_binary()))
    return pc.replace_with_mask(texts, is_long, short)
