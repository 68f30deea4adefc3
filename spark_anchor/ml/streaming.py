"""Let Structured Streaming keep a stored model up to date."""

import os
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.errors import NothingToLearn
from spark_anchor.formats.model import read_model, write_model
from spark_anchor.ml.model import AnchorLDAModel
from spark_anchor.runtime.progress import log
from spark_anchor.settings.updating import UpdateSettings
from spark_anchor.spark.columns import named
from spark_anchor.spark.files import session_files


def update_each_batch(
    path: str | os.PathLike[str],
    inputCol: str = "text",
    remember: float = 1.0,
    newTopics: int | str = "auto",
    *,
    timeCol: str | None = None,
    timeFormat: str | None = None,
) -> Callable[[DataFrame, int], None]:
    """Make a function for `foreachBatch`, which updates a stored model in place.

    A batch that Spark replays is not counted again. One with nothing to learn is passed over.

    Args:
        path: The model's folder. Only one query may write to it.
        inputCol: The column of the documents.
        remember: The weight that the past keeps in each batch, or with `timeCol` in each day.
        newTopics: The most topics to add in a batch. With 0, none retires either.
        timeCol: The column of the documents' dates.
        timeFormat: How those are written, if they are text that can be read in two ways.

    Returns:
        A function of a batch and its id.
    """
    folder = os.fspath(path)
    UpdateSettings(remember=remember, new_topics=newTopics, time_col=timeCol)  # type: ignore[arg-type]

    def update(batch: DataFrame, batch_id: int) -> None:
        batch.persist()  # An update reads it several times, and a source would be asked each time.
        try:
            mark = _mark_batch(batch, batch_id, inputCol)
            files = session_files(batch.sparkSession)
            stored, parts = read_model(files, folder)
            if mark is None or mark == stored.history.batch:
                return
            # The mark is saved with the topics, so a failure leaves either both or neither.
            marked = replace(stored, history=replace(stored.history, batch=mark))
            model = AnchorLDAModel(marked.cast_to(TopicModel), inputCol=inputCol).update(
                batch, None, remember, newTopics, timeCol=timeCol, timeFormat=timeFormat
            )
            write_model(model.topicModel, files, folder, overwrite=True, more_parts=parts)
        except NothingToLearn as cause:
            log.info(f"Batch {batch_id} is passed over. {cause}")
        finally:
            batch.unpersist()

    return update


def _mark_batch(batch: DataFrame, batch_id: int, column: str) -> str | None:
    """Return what tells a batch from any other, or None if it is empty.

    The id alone does not, as a query with a new checkpoint counts from 0 again.
    """
    ((rows, checksum),) = batch.agg(F.count("*"), F.bit_xor(F.xxhash64(named(column)))).collect()
    return f"{batch_id} {rows} {checksum}" if rows else None
