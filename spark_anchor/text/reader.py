"""The reader: from documents to counts of a vocabulary's terms.

    bytes ─► scanner ─► words in order ─► term table ─► units ─► counts

One document is a small batch. What the two stages have worked out about a spelling is kept between
batches, so a call costs little once the common spellings have been met.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.arrays import GrowingArray, as_list, as_strings, find_places
from spark_anchor.text.bags import Bags, sort_rows
from spark_anchor.text.cues import CueTable
from spark_anchor.text.limits import GIVEN_TOKEN_LENGTH
from spark_anchor.text.pruning import prune_tokenizer
from spark_anchor.text.scanner import Scanner
from spark_anchor.text.term_table import FACTS, TermTable, Units
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words

_MOST_SPELLINGS = 600_000  # A thread that has met more starts afresh. They take about 70 MB.
_UNKNOWN = -1  # the column of a term that the vocabulary lacks
_IGNORED = -2  # and of one that is not counted at all


class Counts(NamedTuple):
    """Documents as counts of a vocabulary's terms."""

    known: sp.csr_matrix  # documents x vocabulary, float32, with sorted indices
    lengths: np.ndarray  # each document's tokens, with those that the vocabulary lacks
    cues: sp.csr_matrix | None = None  # documents x cues, if any were asked for

    @property
    def with_cues(self) -> sp.csr_matrix:
        """The counts of the terms, and then of the cues."""
        return self.known if self.cues is None else sp.hstack([self.known, self.cues], "csr")

    def keep_cues(self, is_kept: np.ndarray) -> "Counts":
        """Return the counts in which only the marked documents have cues."""
        if self.cues is None or is_kept.all():
            return self
        return self._replace(cues=sp.diags(is_kept.astype(np.float32)) @ self.cues)


class Reading(NamedTuple):
    """A batch of texts on its way to counts."""

    words: Words  # without boilerplate
    units: Units


@dataclass(frozen=True, eq=False)
class Reader(PickledAsFields):
    """A tokeniser with its vocabulary. Threads may share one.

    A model's reader comes from `for_vocabulary`, so it makes no phrase that is not a term. With no
    vocabulary, a reader serves to find one: see `read_bags`.
    """

    tokenizer: Tokenizer
    vocabulary: list[str] = field(default_factory=list)

    @classmethod
    def for_vocabulary(
        cls, tokenizer: Tokenizer, vocabulary: list[str], ignored: Iterable[str] = ()
    ) -> "Reader":
        """Return a reader that knows only these terms, and the `ignored` ones."""
        return cls(prune_tokenizer(tokenizer, vocabulary, ignored), vocabulary)

    @cached_property
    def terms(self) -> pa.Array:
        """The vocabulary as an Arrow array."""
        return as_strings(self.vocabulary)

    @cached_property
    def keys(self) -> list[str]:
        """The key of each term, which is alike however a corpus spells it."""
        return as_list(self.tokenizer.find_keys(self.terms))

    def count(
        self, documents: pa.Array, cues: CueTable | None = None, in_order: bool = True
    ) -> Counts:
        """Count the vocabulary's terms, and any `cues`, in texts or in lists of tokens.

        Without `in_order`, a row's indices may be unsorted, which is faster.
        """
        if not _are_texts(documents):
            given = _count_given_tokens(documents)
            counted = self.count_bags(self.tokenizer.translate(given))
            return counted._replace(cues=cues and cues.count_in(given, self.tokenizer))
        cue_counts = None
        with self.read(documents) as (words, units):
            if cues:
                tokens, columns = cues.find_columns(words)
                cue_counts, _ = _count_columns(tokens, columns, words.indptr, len(cues.cues))
        counts, lengths, _ = self.count_units(units)
        return Counts(sort_rows(counts) if in_order else counts, lengths, cue_counts)

    def count_units(self, units: Units) -> Counts:
        """Count the vocabulary's terms in a reading's units. A row's indices may be unsorted."""
        width = len(self.vocabulary)
        return Counts(*_count_columns(units.keys, self._columns, units.indptr, width))

    def find_columns(self, units: Units) -> np.ndarray:
        """Return the column of each unit's term, which is negative if the vocabulary lacks it."""
        return self._columns.take(units.keys, mode="clip")

    def count_bags(self, bags: Bags) -> Counts:
        """Count the vocabulary's terms in bags of terms."""
        lengths = bags.counts @ np.ones(len(bags.words))
        return Counts(bags.count_in(self.terms), lengths)

    def read_bags(self, documents: pa.Array) -> Bags:
        """Count all the terms of texts, or of lists of tokens, which are not cut or joined."""
        if not _are_texts(documents):
            return self.tokenizer.translate(_count_given_tokens(documents))
        with self.read(documents) as reading:
            return self.gather_bags(reading)

    @contextmanager
    def read(self, texts: pa.Array) -> Iterator[Reading]:
        """Read texts. The result's spellings are only this thread's while the block lasts."""
        try:
            memory = self._idle_memories.pop()
        except IndexError:
            memory = _Memory(Scanner(self.tokenizer), GrowingArray(FACTS))
        words = memory.scanner.scan(texts)
        if (described := len(memory.facts.values)) < len(words.spellings):
            memory.facts.extend(self._table.describe(words.spellings, described))
        if self.tokenizer.boilerplate:
            words = words.remove(self._table.mark_boilerplate(words, memory.facts.values))
        yield Reading(words, self._table.find_units(words, memory.facts.values))
        if len(words.spellings) <= _MOST_SPELLINGS:
            self._idle_memories.append(memory)

    def read_words(self, words: Words) -> Reading:
        """Read words that were scanned before, and whose boilerplate has been removed."""
        return Reading(words, self._table.find_units(words, self._table.describe(words.spellings)))

    def gather_bags(self, reading: Reading) -> Bags:
        """Count all the terms of a reading."""
        units = reading.units
        keys = self._table.list_keys(reading.words.spellings)
        is_used = np.zeros(len(keys), bool)
        is_used[units.keys] = True
        is_used[: len(self._known_terms)] &= self._columns[:-1] != _IGNORED
        used = np.flatnonzero(is_used)
        names = pa.concat_arrays([self._known_terms, keys[len(self._known_terms) :]])
        encoded = names.take(used).dictionary_encode()
        columns = np.full(len(keys), _IGNORED, np.int32)
        columns[used] = encoded.indices.to_numpy()
        counts, _ = _count_columns(units.keys, columns, units.indptr, len(encoded.dictionary))
        return Bags(encoded.dictionary, counts)

    def find_occurrences(self, texts: list[str]) -> list[list[tuple[str, str]]]:
        """Return each occurrence of a term in each text: how it is written there, and the term."""
        with self.read(as_strings(texts)) as (words, units):
            written = words.write_runs(units.starts, units.lengths)
            keys = self._table.list_keys(words.spellings).take(units.keys)
        terms = as_list(self.tokenizer.spellings.apply(keys))
        found = list(zip(written, terms, strict=True))
        return [found[start:end] for start, end in pairwise(units.indptr.tolist())]

    @cached_property
    def _table(self) -> TermTable:
        return TermTable(self.tokenizer, self.terms)

    @cached_property
    def _known_terms(self) -> pa.Array:
        return self.tokenizer.spellings.apply(self._table.known_keys)

    @cached_property
    def _columns(self) -> np.ndarray:
        """The column of each known key, and a last one for all other keys."""
        columns = np.append(find_places(self._known_terms, self.terms), _UNKNOWN).astype(np.int32)
        columns[:-1][self.tokenizer.is_stop(self._known_terms)] = _IGNORED
        return columns

    @cached_property
    def _idle_memories(self) -> list["_Memory"]:
        return []


class _Memory(NamedTuple):
    """What one thread has worked out about the spellings that it has met."""

    scanner: Scanner
    facts: GrowingArray


def _are_texts(documents: pa.Array) -> bool:
    return pa.types.is_large_string(documents.type) or pa.types.is_string(documents.type)


def _count_given_tokens(tokens: pa.Array) -> Bags:
    bags = Bags.from_lists(tokens)
    longest = pc.max(pc.utf8_length(bags.words)).as_py() or 0
    if longest > GIVEN_TOKEN_LENGTH:
        raise InputError(
            f"A token has {longest:,} characters, over the limit of {GIVEN_TOKEN_LENGTH:,}. Each "
            "item of a list is taken as one word; to have text cut into words, give it as a string."
        )
    return bags


def _count_columns(
    keys: np.ndarray, columns: np.ndarray, indptr: np.ndarray, width: int
) -> tuple[sp.csr_matrix, np.ndarray]:
    """Return the counts of the keys' columns, and each text's tokens that are not ignored.

    A key beyond the last has the last one's column.
    """
    values, indices, bounds, lengths = _tally_columns(keys, columns, indptr, width)
    return sp.csr_matrix((values, indices, bounds), (len(indptr) - 1, width)), lengths


@kernel
def _tally_columns(
    keys: np.ndarray, columns: np.ndarray, indptr: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    values = np.empty(len(keys) + 1, np.float32)
    indices = np.empty(len(keys) + 1, np.int32)
    bounds = np.zeros(len(indptr), np.int32)
    lengths = np.zeros(len(indptr) - 1)
    latest_entry = np.full(width, -1, np.int32)
    entries = 0
    for text in range(len(indptr) - 1):
        first = entries
        length = 0
        for at in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            found = columns[np.uint32(min(keys[at], len(columns) - 1))]
            length += found != _IGNORED
            if found < 0:
                continue
            # There is no branch here, since whether a term is new to its text cannot be predicted.
            column = np.uint32(found)
            is_new = latest_entry[column] < first
            latest_entry[column] += is_new * (entries - latest_entry[column])
            indices[entries] = column
            values[entries] = 0
            values[np.uint32(latest_entry[column])] += 1
            entries += is_new
        bounds[text + 1] = entries
        lengths[text] = length
    return values[:entries], indices[:entries], bounds, lengths
