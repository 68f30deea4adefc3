"""From paths to a DataFrame of documents."""

from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_anchor.errors import InputError
from spark_anchor.readers.columns import find_column, visible, with_documents
from spark_anchor.readers.dispatch import LISTED, read_parts, union
from spark_anchor.readers.parts import DOCUMENT, PLACE, POSITION
from spark_anchor.readers.rejects import Rejects
from spark_anchor.readers.sources import missing
from spark_anchor.readers.storage import Storage
from spark_anchor.readers.vectors import as_tokens
from spark_anchor.readers.vocabulary import read_vocabulary
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.spark.columns import document_column, named
from spark_anchor.spark.executors import check_executors
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.files import session_files
from spark_anchor.storage.files import scheme

_MODEST_BYTES = 1 << 30


@dataclass(frozen=True)
class Documents:
    frame: DataFrame  # the input's columns, with an id, and then those of `parts.HIDDEN`
    column: str  # the one to model: strings, token lists or count Vectors
    vocabulary: list[str] | None = None  # names the Vectors' indices
    id_column: str | None = None
    width: int | None = None  # how many words a bag-of-words file numbers
    rejected: int = 0
    is_modest: bool = False  # small enough that a shuffle costs little

    @property
    def columns(self) -> list[str]:
        """Those that belong in an output."""
        return visible(self.frame)

    def for_model(self, words: list[str]) -> "Documents":
        """Match counts to a model's words: by name if they have names, and else by number."""
        names = self.vocabulary
        if names == words or (names is None and self.width in (None, len(words))):
            return self
        if names is None and self.width is not None:
            if self.width > len(words) and words[-1] != str(len(words) - 1):
                raise InputError(
                    f"The input numbers {self.width:,} words, and the model has {len(words):,}. "
                    "Give the input's words with --vocabulary, to match them by name."
                )
            names = words + [str(index) for index in range(len(words), self.width)]
        vectors = document_column(self.frame, self.column)[0]
        tokens = as_tokens(self.frame.sparkSession, vectors, names or [])
        frame = self.frame.withColumn(DOCUMENT, tokens)
        return replace(self, frame=frame, column=DOCUMENT, vocabulary=None, width=None)

    def for_output(self, in_order: bool) -> DataFrame:
        """The rows, with an id in each.

        Sorting puts them in input order and spreads them over the cores, but costs a shuffle.
        """
        frame = self.frame
        if POSITION not in frame.columns:
            return frame
        if self.id_column:
            own = named(self.id_column)
            is_text = dict(frame.dtypes)[self.id_column] == "string"
            lacking = own.isNull() | (own == "") if is_text else own.isNull()
            if not frame.where(lacking).isEmpty():
                log.info(f"Rows with no {self.id_column!r} get one from their place in the input")
                filled = F.when(lacking, F.concat(F.lit("row-"), PLACE)).otherwise(
                    own.cast("string")
                )
                frame = frame.withColumn(self.id_column, filled)
        return frame.orderBy(POSITION) if in_order or self.is_modest else frame


def check_inputs(inputs: list[str], settings: InputSettings | None = None) -> None:
    """Fail for a missing local path, without waiting for a JVM."""
    if settings is None or settings.format in LISTED:
        storage = Storage()
        for given in inputs:
            try:
                if scheme(given) in ("", "file") and not storage.matches(storage.absolute(given)):
                    raise missing(storage, given)
            except OSError as error:
                raise InputError(f"Cannot read {given} ({error}). Check the path.") from None


def read_documents(
    spark: SparkSession, inputs: Any, settings: InputSettings | None = None, **options: Any
) -> Documents:
    """Read a path or a list of paths. Options are those of the command line, in snake_case.

    The whole of a parsed input is checked before this returns.
    """
    inputs = list(checked("inputs", strings, inputs))
    settings = settings or InputSettings.from_keywords(options)
    if not inputs:
        raise InputError("There is no input. Give the path of a file or a folder.")
    check_executors(spark)
    files = session_files(spark)
    with input_errors_unwrapped():
        try:
            storage = Storage(files)
            rejects = Rejects(files, settings.rejects, inputs)
            vocabulary = None
            if settings.vocabulary:
                vocabulary = read_vocabulary(storage, settings.vocabulary, settings.encoding)
        except OSError as error:
            raise InputError(f"Cannot read {error}. Check the path.") from None
        parts = list(read_parts(spark, storage, inputs, settings, vocabulary, rejects))
        frame, id_column = union(parts), None
        if not visible(frame) and DOCUMENT not in frame.columns:
            rejects.write()
            raise InputError(f"There are no documents in {', '.join(inputs)}. Check the input.")
        if settings.id_col or "id" in map(str.lower, frame.columns):
            id_column = find_column(settings.id_col or "id", visible(frame), "--id-col")
        if parts[0].words is None:
            frame, column = with_documents(frame, parts, settings.text_col, id_column)
        elif settings.text_col:
            raise InputError("A bag-of-words file has no columns. Leave out --text-col.")
        else:
            column = DOCUMENT
    if vocabulary and document_column(frame, column)[1] != "counts":
        raise InputError(
            "--vocabulary names the words of a bag-of-words input, but this one holds text. "
            "Leave it out, or name the input's format with --format."
        )
    if vocabulary and (spare := vocabulary[parts[0].words or len(vocabulary) :]):
        vocabulary = vocabulary[: -len(spare)]
        log.warning(
            f"The input has {len(vocabulary):,} words, so the rest of --vocabulary is not used, "
            f"from {spare[0]!r} on."
        )
    rejects.write()
    if id_column is None:
        id_column, frame = "id", frame.select(F.col(PLACE).alias("id"), "*")
    is_modest = sum(part.size for part in parts) < _MODEST_BYTES
    return Documents(frame, column, vocabulary, id_column, parts[0].words, rejects.count, is_modest)
