"""A sketch as data: all that a fit needs to know of some documents."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.learn.sketch import Weighting
from spark_anchor.sketches.stored import Body, StoredBody, read_sketch, write_sketch
from spark_anchor.storage.files import files_for
from spark_anchor.text.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorpusSketch:
    """Get one from `sketch_documents`, `AnchorLDA.sketch`, `merge_sketches` or `load`."""

    settings: dict[str, Any]  # the options that it was made with
    summary: dict[str, Any]  # counts of documents, tokens and words
    _tokenizer: Tokenizer
    _weighting: Weighting
    _fixed_vocabulary: bool  # the caller chose the words, so a fit keeps their number and order
    _fingerprints: list[str]  # one for each batch of documents that it holds
    _seen: SeenRows
    _body: Body | StoredBody

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "CorpusSketch":
        return open_sketch(path)._loaded()

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        write_sketch(self, files_for(os.fspath(path)), os.fspath(path), overwrite)

    @property
    def vocabulary(self) -> list[str]:
        return self._body.words["word"].to_pylist()

    @property
    def document_frequencies(self) -> np.ndarray:
        """For each word, how many of the documents hold it."""
        return self._body.words["df"].to_numpy().astype(np.int64)

    def __repr__(self) -> str:
        return f"CorpusSketch(documents={self.summary['documents']}, words={self.summary['words']})"

    def _loaded(self) -> "CorpusSketch":
        return replace(self, _body=self._body.loaded())


def open_sketch(given: Any) -> CorpusSketch:
    """A sketch, or the one at a path."""
    if isinstance(given, CorpusSketch):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give a CorpusSketch or its path, not a {type(given).__name__}.")
    path = str(os.fspath(given))
    return CorpusSketch(**read_sketch(files_for(path), path))
