"""What a command has to work with: its options, the console, and Spark once it asks for it."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spark_anchor.cli.console import Console
from spark_anchor.cli.engine import HADOOP_SETTINGS, Engine, choose_engine, given_paths
from spark_anchor.cli.session import is_submitted, remote_address, spark_session
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log, note, stage
from spark_anchor.settings.base import Options, checked, strings
from spark_anchor.settings.destination import Destination
from spark_anchor.settings.inputs import AnnotatedInputSettings
from spark_anchor.storage.files import ArrowFiles, Files, overlapping, scheme

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import SparkSession

    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.corpus.documents import Documents
    from spark_anchor.dataset.base import Dataset
    from spark_anchor.readers.table import DocumentTable
    from spark_anchor.spark.reading import DocumentFrame
    from spark_anchor.writers import Sink, Totals


@dataclass
class Run:
    """Imports here are late, so that `--help` and `topics` need neither PySpark nor a JVM."""

    values: Options
    console: Console
    closing: ExitStack
    seconds: dict[str, float]  # spent in each stage
    rejected: int = 0  # malformed records
    engine: Engine = field(default=Engine("local", ""))
    _is_announced: bool = False
    _spark_outlives_run: bool = False

    @property
    def on_spark(self) -> bool:
        return self.engine.name == "spark"

    def choose_engine(self, command: str) -> None:
        self.engine = choose_engine(command, self.values)
        note("engine", name=self.engine.name, reason=self.engine.reason)
        if is_submitted():  # YARN takes an application that makes no SparkContext for failed
            from threadpoolctl import threadpool_limits

            from spark_anchor.runtime.threads import thread_count
            from spark_anchor.spark.context import spark_context

            spark_context(self.spark)  # which reads spark.driver.cores
            self.closing.enter_context(threadpool_limits(thread_count()))

    def _announce_engine(self) -> None:
        """Once, when the work begins: a mistake in the options gets one line and no more."""
        if not self._is_announced and self.engine.reason:
            log.info(f"Engine: {self.engine.name}, as {self.engine.reason}")
            self._is_announced = True

    @cached_property
    def spark(self) -> "SparkSession":
        from pyspark.sql import SparkSession

        from spark_anchor.spark.status import describe_progress

        self._announce_engine()
        is_remote = (remote_address(self.values.get("master")) or "").startswith("sc://")
        self._spark_outlives_run = is_remote or SparkSession.getActiveSession() is not None
        with stage("start", "Starting Spark"):
            session = spark_session(self.values.get("master"), bool(self.values.get("verbose")))
            spark = self.closing.enter_context(session)
        note("versions", spark=spark.version)
        self.console.describe_tasks = lambda: describe_progress(spark)
        return spark

    def note_application(self) -> None:
        """Add Spark's executors and tasks to the summary, if the run has used Spark."""
        if "spark" in vars(self):
            from spark_anchor.spark.status import summarize_application

            note("spark", **summarize_application(self.spark))

    def files(self, path: str) -> Files:
        """The session's file systems, unless this is a local path that can be had without a JVM."""
        if scheme(path) in ("", "file") and not self._plain_paths_may_be_remote(path):
            return ArrowFiles()
        if scheme(path) in ArrowFiles.SCHEMES and not (self.on_spark or is_submitted()):
            return ArrowFiles()
        if self.values.get("engine") == "local" and not is_submitted():
            raise InputError(f"Only Spark reaches {path}. Leave out --engine local.")
        from spark_anchor.spark.files import session_files

        return session_files(self.spark)

    def read_config(self) -> bytes:
        """A plain path is local, since the file may hold options that Spark's start needs."""
        path = self.values["config"]
        try:
            return (self.files(path) if scheme(path) else ArrowFiles()).read(path)
        except OSError:
            raise InputError(f"Cannot read --config {path}. Check the path.") from None

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuse an --output that is one of `inputs` or holds one, or that cannot be written."""
        if not (output := self.values.get("output")):
            return
        files = self.files(output)
        if source := overlapping(files, output, inputs, may_lie_inside=True):
            raise InputError(
                f"--output {output} is or holds the input {source}. Choose another path."
            )
        if check_writable := getattr(files, "check_writable", None):
            check_writable(output)

    def model(self) -> "TopicModel":
        """MODEL, at the --level of its tree if one is given."""
        from spark_anchor.api.topic_model import TopicModel

        model = TopicModel.load(self.values["model"])
        level = self.values.get("level")
        return model if level is None else model.coarsen(level)

    def read_documents(self) -> "Documents":
        """With any columns of tags and of embeddings that the options name."""
        from spark_anchor.api.annotating import name_annotations

        settings = AnnotatedInputSettings.picked_from(self.values)
        documents = self._read().to_documents()
        return name_annotations(documents, settings.category_col, settings.embedding_col)

    def read_for_output(self, output: str) -> "Documents":
        """For `write_rows`: with an id in every row, and only the columns of --keep-cols."""
        from spark_anchor.writers import check_output, check_size, is_one_file

        if self.engine.fault:
            raise self.engine.fault
        others = given_paths(self.values, ("model", "inputs", "vocabulary", "rejects"))
        keep = self.values["keep_cols"] and checked("keep_cols", strings, self.values["keep_cols"])
        if destination := Destination.from_options(self.values):
            from spark_anchor.spark.destinations import check_destination

            check_destination(self.spark, destination, others, self._spark_outlives_run)
            return self._read().prepare_output(False, keep)
        check_output(output, others, bool(self.values["overwrite"]))
        self._sink(output).check_reach(output)
        documents = self._read().prepare_output(is_one_file(output), keep)
        check_size(documents.rows, output)
        return documents

    def write_rows(self, rows: "Dataset", output: str, **options: Any) -> "Totals":
        from spark_anchor.writers import Wanted, write_rows

        if destination := Destination.from_options(self.values):
            from spark_anchor.spark.destinations import write_to_destination

            wanted = Wanted(options.get("sums", ()), options.get("tallied", ()))
            return write_to_destination(rows, destination, wanted)
        overwrite = bool(self.values["overwrite"])
        return write_rows(rows, output, overwrite=overwrite, sink=self._sink(output), **options)

    def _sink(self, output: str) -> "Sink":
        if self.on_spark:
            from spark_anchor.spark.writing import SparkSink

            return SparkSink(self.spark)
        from spark_anchor.writers import Sink

        return Sink(self.files(output))

    def dataset(self, table: "pa.Table") -> "Dataset":
        if self.on_spark:
            from spark_anchor.spark.dataset import SparkDataset
            from spark_anchor.spark.transport import uploaded

            return SparkDataset(uploaded(self.spark, table))
        from spark_anchor.dataset.local import LocalDataset

        return LocalDataset.of(table)

    def _read(self) -> "DocumentTable | DocumentFrame":
        from spark_anchor.readers.inputs import Input

        paths = self.values["inputs"]
        settings = AnnotatedInputSettings.picked_from(self.values)
        # A destination may be a table and no path. `check_destination` has protected the inputs.
        if not Destination.from_options(self.values):
            self.protect(filter(None, [*paths, settings.vocabulary]))
        if self.engine.fault:
            raise self.engine.fault
        self._announce_engine()
        read: DocumentTable | DocumentFrame
        if self.on_spark:
            from spark_anchor.spark.files import session_files
            from spark_anchor.spark.reading import frame_of

            files = session_files(self.spark)
            with stage("open", "Opening the input"):
                read = frame_of(self.spark, Input(files, paths, settings), self.closing)
        else:
            from spark_anchor.readers.table import table_of

            with stage("open", "Opening the input"):
                read = table_of(self.engine.input or Input(self.files(paths[0]), paths, settings))
        self.rejected = read.rejected
        return read

    def finish(self, *lines: str) -> None:
        """Print the closing summary."""
        from spark_anchor.report.terminal import seconds_text

        self._announce_engine()
        if self.rejected:
            lines += (f"Malformed records: {self.rejected:,}, now in {self.values['rejects']}",)
        if self.seconds:
            lines += (seconds_text(self.seconds),)
        log.info("\n".join(lines), extra={"stage": ""})

    def _plain_paths_may_be_remote(self, path: str) -> bool:
        """Where Hadoop is configured, a path with no scheme is on its default file system."""
        if scheme(path) or (remote_address(self.values.get("master")) or "").startswith("sc://"):
            return False
        is_configured = any(name in os.environ for name in HADOOP_SETTINGS)
        return is_submitted() or (self.on_spark and is_configured)
