"""Leave out of an update the rows that the model has already counted."""

from typing import NamedTuple

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.seen_rows import Overlap, SeenRows, leave_out
from spark_anchor.corpus.survey import Survey, TextSample
from spark_anchor.errors import InputError, NothingToLearn
from spark_anchor.runtime.progress import log
from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.text.arrays import as_strings
from spark_anchor.text.hashes import hash_strings
from spark_anchor.topics.model import Model
from spark_anchor.tuning import update as tuning

_ALREADY_SEEN = (
    "The model has already seen this input, or a sketch that went into it, and still remembers "
    "it, so it would count twice. Update the model from before, or give --remember 0 if the input "
    "is the whole corpus."
)


class AlreadySeen(NothingToLearn):
    """Every row of an input has been counted before."""

    def __init__(self, rows: int):
        super().__init__(_ALREADY_SEEN)
        self.rows = rows


class NewRows(NamedTuple):
    """An update's documents without the rows that the model has counted."""

    documents: Documents | None
    sample: TextSample | None  # of all the documents
    repeats: int  # how many rows were left out
    seen: SeenRows  # the memory of the new ones

    @property
    def size(self) -> float:
        """About how many rows are new."""
        return self.seen.counts.sum() / self.seen.sampled_share


def leave_out_seen_rows(
    model: Model, documents: Documents | None, sketch: MergeableSketch | None, remember: float
) -> NewRows:
    """Find the rows that are new to the model. Refuses repeats that cannot be left out."""
    memory = model.seen.fade(remember)
    word_keys = None
    survey = Survey()
    if documents is not None:
        if documents.kind == "counts":
            names = documents.name_columns(model.vocabulary) or model.vocabulary
            word_keys = hash_strings(as_strings(names))
        survey = Survey.take(documents.prepare_for_pass(), word_keys)
    sample = None if documents is None else survey.sample
    new = survey.seen if sketch is None else sketch.seen
    overlap = memory.find_overlap(new, copies_count=bool(model.settings.get("keep_duplicates")))
    repeats = int(overlap.counts.sum())
    if repeats and overlap.share == 1:
        raise AlreadySeen(repeats)
    if sketch is not None:
        _refuse_many_repeats(overlap, overlap.share, "A sketch's rows cannot be told apart")
        return NewRows(documents, sample, 0, new)

    unnoticed = overlap.share * (1 - min(memory.sampled_share, new.sampled_share))
    _refuse_many_repeats(overlap, unnoticed, "There are too many rows to remember each one")
    if documents is not None and repeats:
        log.info(f"  {repeats:,} rows ({overlap.share:.0%}) were seen before, and count only once")
        documents = leave_out(documents, overlap, new, word_keys)
    return NewRows(documents, sample, repeats, new.without(overlap))


def _refuse_many_repeats(overlap: Overlap, counted_twice: float, cause: str) -> None:
    if counted_twice > tuning.MOST_REPEATS and len(overlap.hashes) >= tuning.FEWEST_RECURRENCES:
        raise InputError(
            f"The model has already seen about {overlap.share:.0%} of these rows. {cause}, so they "
            "would count twice. Give only the new rows, or give --remember 0 if the input is the "
            "whole corpus."
        )
