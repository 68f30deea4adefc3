"""Which of a corpus's documents are used: those of two or more tokens, and one of any copies."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.base import Batches
from spark_anchor.errors import NothingToLearn

MIN_TOKENS = 2  # A shorter document holds no pair of tokens.
MOST_LISTED_COPIES = 100_000  # The tasks of every pass are told of up to so many.
PLACES = pa.schema({"place": pa.int64()})


@dataclass(frozen=True)
class Census:
    """The documents that a corpus uses, and those that it leaves out."""

    lengths: np.ndarray  # the distinct lengths of the documents in use, ascending
    tallies: np.ndarray  # how many documents have each
    skipped: int  # documents of fewer than MIN_TOKENS tokens
    duplicates: int  # further copies
    near_duplicates: int = 0  # further near-copies
    fingerprint: str = ""  # of the documents in use, whatever their order

    @property
    def documents(self) -> int:
        """The number of documents in use."""
        return int(self.tallies.sum())

    @property
    def tokens(self) -> int:
        """The number of their tokens."""
        return int(self.lengths @ self.tallies)

    def find_length_quantile(self, share: float) -> int:
        """Return the length that this share of the documents does not exceed."""
        return int(self.lengths[np.searchsorted(np.cumsum(self.tallies), share * self.documents)])

    def require_documents(self) -> None:
        """Refuse a corpus from which nothing can be learned."""
        if self.documents == 0:
            raise NothingToLearn(
                f"None of the {self.skipped:,} documents has {MIN_TOKENS} or more words of the "
                "vocabulary, and topics are learned from words that occur together. Check "
                "--text-col, or lower --min-df."
            )

    def summarize(self) -> dict[str, int]:
        """Return the counts under the names that a model's or a sketch's summary gives them."""
        return {
            "documents": self.documents,
            "skipped_documents": self.skipped,
            "duplicate_documents": self.duplicates,
            "near_duplicate_documents": self.near_duplicates,
            "tokens": self.tokens,
        }


@dataclass
class Tally:
    """A census in the making."""

    lengths: Counter[int] = field(default_factory=Counter)
    skipped: int = 0
    duplicates: int = 0
    # The sum of each 16 bits of the keys, which cannot overflow. Stored fingerprints hash these.
    key_sums: np.ndarray = field(default_factory=lambda: np.zeros(4, "<u8"))
    copies: list[np.ndarray] = field(default_factory=list)  # their marks, unless there are too many

    @property
    def has_too_many_copies(self) -> bool:
        """Whether the copies are too many to list."""
        return self.duplicates > MOST_LISTED_COPIES

    def merge(self, other: "Tally") -> None:
        """Become the tally of both."""
        self.lengths.update(other.lengths)
        self.skipped += other.skipped
        self.duplicates += other.duplicates
        self.key_sums = self.key_sums + other.key_sums
        self.copies = [] if self.has_too_many_copies else self.copies + other.copies

    def list_copies(self) -> np.ndarray:
        """Return the marks by which `select_used` knows the copies."""
        return np.sort(np.concatenate([np.zeros(0, np.int64), *self.copies]))

    def to_census(self, input_rows: int) -> Census:
        """Return the census. Of the `input_rows`, those that were not tallied were near-copies."""
        lengths, tallies = np.array(sorted(self.lengths.items()), np.int64).reshape(-1, 2).T
        near_duplicates = max(0, input_rows - int(tallies.sum()) - self.skipped - self.duplicates)
        fingerprint = blake2b(self.key_sums.tobytes(), digest_size=16).hexdigest()
        return Census(lengths, tallies, self.skipped, self.duplicates, near_duplicates, fingerprint)


def tally_documents(batches: Batches, drop_duplicates: bool) -> Tally:
    """Tally packed rows, which need not have their entries. To find copies, sort them by key."""
    tally = Tally()
    for batch, is_copy in _find_copies(batches):
        is_copy &= drop_duplicates
        lengths = batch["length"].to_numpy()
        is_used = (lengths >= MIN_TOKENS) & ~is_copy
        keys = batch["key"].to_numpy()[is_used].astype("<i8")
        distinct, counts = np.unique(lengths[is_used], return_counts=True)
        own = Tally(
            lengths=Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True))),
            skipped=int(np.count_nonzero(lengths < MIN_TOKENS)),
            duplicates=int(is_copy.sum()),
            key_sums=keys.view("<u2").reshape(-1, 4).sum(axis=0, dtype="<u8"),
            copies=[_mark_rows(batch)[is_copy]] if is_copy.any() else [],
        )
        tally.merge(own)
    return tally


def list_places_of_copies(batches: Batches, _: None) -> Batches:
    """Yield the PLACES of all but one of each document's copies, in rows that are sorted by key."""
    for batch, is_copy in _find_copies(batches):
        yield batch.select(PLACES.names).filter(is_copy)


def select_used(batches: Batches, copies: np.ndarray) -> Iterator[pa.Array]:
    """Yield the entries of the documents that are long enough, and not among the listed copies."""
    for batch in filter(len, batches):
        is_used = batch["length"].to_numpy() >= MIN_TOKENS
        if len(copies):
            marks = _mark_rows(batch)
            is_used &= copies.take(np.searchsorted(copies, marks), mode="clip") != marks
        if is_used.all():
            yield batch["entries"]
        elif is_used.any():
            yield batch["entries"].filter(is_used)


def _mark_rows(batch: pa.RecordBatch) -> np.ndarray:
    """If a lost cache is remade in another order, a mark matches no row, and not a wrong one."""
    return batch["key"].to_numpy() ^ batch["place"].to_numpy()


def _find_copies(batches: Batches) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    last_key = -1
    for batch in filter(len, batches):
        keys = batch["key"].to_numpy()
        is_distinctive = batch["is_distinctive"].to_numpy(zero_copy_only=False)
        yield batch, (np.diff(keys, prepend=last_key) == 0) & is_distinctive
        last_key = keys[-1]
