"""Sort documents into families of copies, each of which is one piece of evidence.

A document has a few marks, which are hashes that its copies are likely to share:

- its text, without case, punctuation, links, mentions and a retweet's "RT";
- its known words, all together;
- in each of a few random orders of the vocabulary, its first known words (a bottom-k MinHash).

Words make a mark only if no topic is likely to give them to two documents by chance. Copies that
each add a word share only some of their marks. So each mark points to the commonest mark of any
document that has it, and a document's family is the commonest that its marks point to. That is one
step, so families cannot grow in chains, and they depend on neither the order of the documents nor
their partitioning.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import Piece, is_matrix
from spark_anchor.corpus.hashing import draw_bits, hash_documents
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import FNV_BASIS, FNV_PRIME, chain, view_bytes

_ORDERS = 6  # more would find more distant copies, and make the shuffle larger
MARKS = 2 + _ORDERS  # of a document. The first is of its text, and 0 is no mark.
_FEWEST_WORDS, _ENOUGH_WORDS = 3, 8  # of a mark: half of the document's, within these limits
# Minus the logarithm of the chance that a document holds these words. A part of a document has
# more ways to agree with another than the whole has.
_SURPRISE_OF_ALL = 6.0
_SURPRISE_OF_A_PART = 10.0
_MOST_SHARED = 1_000_000  # marks on the driver. Beyond them, only equal texts are families.
_WRAPPING = r"https?://\S+|www\.\S+|(?:\b(?i:rt|via)\s+)?\B@[\w.]+|^\s*RT\b"
_MARK_ROWS = pa.schema({"mark": pa.int64(), "documents": pa.int64()})


class Marker:
    def __init__(self, peaks: np.ndarray):
        """`peaks` is each word's highest probability in any topic."""
        self._surprises = -np.log(peaks.clip(1e-30))
        self._word_keys = draw_bits(np.zeros(1, np.uint64), np.arange(len(peaks)))
        self._ranks = draw_bits(self._word_keys[None], np.arange(_ORDERS)[:, None])

    def __call__(self, documents: Piece, counts: sp.csr_matrix) -> np.ndarray:
        """Return the marks, documents x MARKS. `counts` are of the documents' known words."""
        marks = np.zeros((counts.shape[0], MARKS), np.uint64)
        if is_matrix(documents):
            marks[:, 0] = hash_documents(counts, self._word_keys)
        else:
            _hash_letters(*view_bytes(_unwrap(documents)), marks)
        words = counts.indices.astype(np.int64)
        bounds = counts.indptr.astype(np.int64)
        _mark_words(words, bounds, count_tokens(counts), self._surprises, self._ranks, marks)
        return marks.view(np.int64)


def _unwrap(documents: pa.Array) -> pa.Array:
    """Return bytes, since Spark does not validate UTF-8."""
    if pa.types.is_large_list(documents.type):
        tokens = documents.values.fill_null("")
        lists = pa.LargeListArray.from_arrays(documents.offsets, tokens)
        documents = pc.binary_join(lists, pa.scalar(" ", pa.large_string()))
    texts = documents.fill_null("").cast(pa.large_binary())
    return pc.replace_substring_regex(texts, _WRAPPING, " ")


@kernel
def _hash_letters(content: np.ndarray, bounds: np.ndarray, marks: np.ndarray) -> None:
    """Of ASCII, only letters and digits count, in either case."""
    for row in range(len(marks)):
        code = FNV_BASIS
        for at in range(bounds[row], bounds[row + 1]):
            byte = np.int64(content[at])
            if ord("A") <= byte <= ord("Z"):
                byte += ord("a") - ord("A")
            if byte > 127 or ord("a") <= byte <= ord("z") or ord("0") <= byte <= ord("9"):
                code = (code ^ np.uint64(byte)) * FNV_PRIME
        marks[row, 0] = chain(code, FNV_PRIME)


@kernel
def _mark_words(
    words: np.ndarray,
    bounds: np.ndarray,
    lengths: np.ndarray,
    surprises: np.ndarray,
    ranks: np.ndarray,
    marks: np.ndarray,
) -> None:
    for row in range(len(marks)):
        own = words[bounds[row] : bounds[row + 1]]
        # A word of probability p is among n tokens with a chance of at most n p.
        log_length = np.log(max(lengths[row], 1.0))
        surprise = 0.0
        mark = np.uint64(0)
        for word in own:
            surprise += max(surprises[word] - log_length, 0.0)
            mark += ranks[0, word]
        if len(own) > 1 and surprise >= _SURPRISE_OF_ALL:
            marks[row, 1] = chain(mark, FNV_BASIS)
        if surprise < _SURPRISE_OF_A_PART:
            continue

        fewest = min(max((len(own) + 1) // 2, _FEWEST_WORDS), _ENOUGH_WORDS)
        for order in range(len(ranks)):
            surprise = 0.0
            mark = np.uint64(0)
            passed = np.uint64(0)
            for taken in range(1, len(own) + 1):
                following = -1
                for word in own:
                    if ranks[order, word] > passed and (
                        following < 0 or ranks[order, word] < ranks[order, following]
                    ):
                        following = word
                passed = ranks[order, following]
                mark = chain(mark, passed)
                surprise += max(surprises[following] - log_length, 0.0)
                if taken >= fewest and surprise >= _SURPRISE_OF_A_PART:
                    marks[row, 2 + order] = mark
                    break


@dataclass
class _Shared:
    """The marks that several documents share, ascending, and how many documents do."""

    marks: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    documents: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def merge(self, other: "_Shared") -> None:
        """The two have no mark in common. The commonest marks are kept."""
        marks = np.r_[self.marks, other.marks]
        documents = np.r_[self.documents, other.documents]
        largest = np.lexsort((marks, -documents))[:_MOST_SHARED]
        kept = largest[np.argsort(marks[largest])]
        self.marks = marks[kept]
        self.documents = documents[kept]


@dataclass
class Families:
    """Gives each document its family."""

    marks: np.ndarray  # those that several documents share, ascending
    leaders: np.ndarray  # of each, the rank of the mark that it points to. The commonest is last.

    def __bool__(self) -> bool:
        return len(self.marks) > 0

    def __call__(self, marks: np.ndarray) -> np.ndarray:
        """Return a key for each document's family. That of a lone document is its text's mark."""
        if not self:
            return marks[:, 0]
        _, leaders = self.look_up(marks)
        best = leaders.max(axis=1)
        # Any key will do that is well mixed and differs by rank, and the marks are such keys.
        return np.where(best >= 0, self.marks[best], marks[:, 0])

    def look_up(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each mark's place, and its leader, which is -1 if the mark is not shared."""
        places = np.searchsorted(self.marks, marks).clip(max=len(self.marks) - 1)
        return places, np.where(self.marks[places] == marks, self.leaders[places], -1)

    def merge(self, other: "Families") -> None:
        self.leaders = np.maximum(self.leaders, other.leaders)


def read_marks(cells: pa.Array) -> np.ndarray:
    """From a column with the bytes of each document's marks."""
    content, _ = view_bytes(cells.cast(pa.large_binary()))
    return content.view(np.int64).reshape(len(cells), MARKS)


def find_families(rows: Dataset) -> Families:
    """From the column "marks", with one shuffle, and one more pass if there are copies."""
    marks = rows.select(["marks"])
    counted = marks.map(_count_marks, _MARK_ROWS).shuffle("mark")
    shared = counted.merge(_shared_marks, None, _Shared())
    ranks = np.argsort(np.argsort(shared.documents, kind="stable")).astype(np.int32)
    unlinked = Families(shared.marks, ranks)
    return marks.merge(_link_marks, unlinked, replace(unlinked)) if unlinked else unlinked


def _link_marks(batches: Batches, unlinked: Families) -> Families:
    """In `unlinked`, each mark points to itself."""
    leaders = unlinked.leaders.copy()
    for batch in filter(len, batches):
        places, ranks = unlinked.look_up(read_marks(batch["marks"]))
        rows, columns = np.nonzero(ranks >= 0)
        np.maximum.at(leaders, places[rows, columns], ranks.max(axis=1)[rows])
    return Families(unlinked.marks, leaders)


def _count_marks(batches: Batches, _: None) -> Batches:
    for batch in filter(len, batches):
        marks = read_marks(batch["marks"])
        yield pa.record_batch(
            list(np.unique(marks[marks != 0], return_counts=True)), schema=_MARK_ROWS
        )


def _shared_marks(batches: Batches, _: None) -> _Shared:
    """The marks come in order. The last of a batch may go on in the next, so it waits."""
    all_shared = _Shared()
    found: list[_Shared] = []
    marks = documents = np.zeros(0, np.int64)

    def merge_found() -> None:
        all_marks = np.concatenate([each.marks for each in found])
        all_shared.merge(_Shared(all_marks, np.concatenate([each.documents for each in found])))
        found.clear()

    for batch in filter(len, batches):
        listed = np.r_[marks[-1:], batch["mark"].to_numpy()]
        starts = np.flatnonzero(np.r_[True, listed[1:] != listed[:-1]])
        marks = listed[starts]
        documents = np.add.reduceat(np.r_[documents[-1:], batch["documents"].to_numpy()], starts)
        shared = np.flatnonzero(documents[:-1] > 1)
        found.append(_Shared(marks[shared], documents[shared]))
        if sum(len(each.marks) for each in found) > _MOST_SHARED:
            merge_found()
    is_shared = documents[-1:] > 1
    found.append(_Shared(marks[-1:][is_shared], documents[-1:][is_shared]))
    merge_found()
    return all_shared
