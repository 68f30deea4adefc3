"""CorpusSketch: the methods that users call on a sketch."""

import os
from dataclasses import replace

from spark_anchor.errors import InputError
from spark_anchor.formats.sketch import read_sketch, write_sketch
from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.storage.files import files_for


class CorpusSketch(MergeableSketch):
    """All that a fit needs to know of some documents.

    Get one from `sketch_documents`, `AnchorLDA.sketch`, `merge_sketches` or `load`. Its `settings`
    are the options that it was made with, and its `summary` counts its documents, tokens and words.
    """

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "CorpusSketch":
        """Read a sketch that any release has saved.

        Args:
            path: Its folder.

        Returns:
            The sketch, all in memory.
        """
        stored = open_sketch(path)
        return cls(**vars(replace(stored, body=stored.body.load())))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the sketch as a folder.

        Args:
            path: The folder.
            overwrite: Whether to replace a sketch that is there.
        """
        write_sketch(self, files_for(os.fspath(path)), os.fspath(path), overwrite)

    def __repr__(self) -> str:
        return f"CorpusSketch(documents={self.summary['documents']}, words={self.summary['words']})"


SketchLike = CorpusSketch | str | os.PathLike[str]


def open_sketch(given: SketchLike) -> MergeableSketch:
    """Return a sketch, or the one at a path, whose arrays then stay in their files."""
    if isinstance(given, CorpusSketch):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give a CorpusSketch or its path, not a {type(given).__name__}.")
    path = str(os.fspath(given))
    return read_sketch(files_for(path), path)
