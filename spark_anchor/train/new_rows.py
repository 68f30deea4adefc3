"""Leave out of an update the rows that the model has already counted."""

from typing import NamedTuple

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.learning import Survey, TextSample
from spark_anchor.corpus.seen_rows import Overlap, leave_out
from spark_anchor.errors import InputError
from spark_anchor.model.intake import hash_columns
from spark_anchor.model.state import State
from spark_anchor.runtime.progress import log
from spark_anchor.sketches.corpus_sketch import CorpusSketch

ALREADY_SEEN = (
    "The model has already seen this input, or a sketch that went into it, and still remembers "
    "it, so it would count twice. Update the model from before, or give --remember 0 if the input "
    "is the whole corpus."
)
# Where repeats cannot be left out, a larger share of them is refused. A news feed repeats a few
# per cent of its items from day to day, and that must not stop a daily job.
_MOST_REPEATS = 0.1
_FEWEST_SAMPLED = 5  # repeats, on which a refusal may rest


class NewRows(NamedTuple):
    """An update's documents without the rows that the model has counted."""

    documents: Documents | None
    sample: TextSample | None  # of all the documents
    repeats: int  # how many rows were left out


def leave_out_seen_rows(
    state: State, documents: Documents | None, sketch: CorpusSketch | None, remember: float
) -> NewRows:
    """Find the rows that are new to the model, and add them to the state's memory of rows."""
    memory = state.seen.fade(remember)
    copies_count = bool(state.source.settings.get("keep_duplicates"))
    sample = None
    if documents is not None:
        word_keys = hash_columns(state, documents)
        survey = Survey.of(documents.for_pass(), word_keys)
        sample = survey.sample
    new = survey.seen if sketch is None else sketch._seen
    overlap = memory.find_overlap(new, copies_count)
    repeats = int(overlap.counts.sum())
    if repeats and overlap.share == 1:
        raise InputError(ALREADY_SEEN)
    if sketch is not None:
        _refuse_many_repeats(overlap, overlap.share, "A sketch's rows cannot be told apart")
        state.seen = memory.plus(new)
        return NewRows(documents, sample, 0)

    unnoticed = overlap.share * (1 - min(memory.sampled_share, new.sampled_share))
    _refuse_many_repeats(overlap, unnoticed, "There are too many rows to remember each one")
    state.seen = memory.plus(new.without(overlap))
    if documents is not None and repeats:
        log.info(f"  {repeats:,} rows ({overlap.share:.0%}) were seen before, and count only once")
        documents = leave_out(documents, overlap, new, word_keys)
    return NewRows(documents, sample, repeats)


def _refuse_many_repeats(overlap: Overlap, counted_twice: float, cause: str) -> None:
    if counted_twice > _MOST_REPEATS and len(overlap.hashes) >= _FEWEST_SAMPLED:
        raise InputError(
            f"The model has already seen about {overlap.share:.0%} of these rows. {cause}, so they "
            "would count twice. Give only the new rows, or give --remember 0 if the input is the "
            "whole corpus."
        )
