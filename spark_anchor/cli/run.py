"""What a command has to work with: its options, the console, and Spark once it asks for it."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spark_anchor.cli.console import Console
from spark_anchor.cli.session import remote_address, spark_session
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log, note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.storage.files import ArrowFiles, Files, overlapping, scheme

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_anchor.corpus import documents as corpus
    from spark_anchor.readers.documents import Documents


@dataclass
class Run:
    """Imports here are late, so that `--help` and `topics` need neither PySpark nor a JVM."""

    values: dict[str, Any]
    console: Console
    closing: ExitStack
    seconds: dict[str, float]  # spent in each stage
    rejected: int = 0  # malformed records

    @cached_property
    def spark(self) -> "SparkSession":
        from spark_anchor.spark.context import running_tasks

        with stage("start", "Starting Spark"):
            session = spark_session(self.values["master"], bool(self.values["verbose"]))
            spark = self.closing.enter_context(session)
        note("versions", spark=spark.version)
        self.console.tasks = lambda: running_tasks(spark)
        return spark

    def files(self, path: str) -> Files:
        """The session's file systems, unless this is a local path that can be had without a JVM."""
        if scheme(path) in ("", "file") and not self._plain_paths_may_be_remote(path):
            return ArrowFiles()
        if scheme(path) in ArrowFiles.SCHEMES and not self.values["uses_spark"]:
            return ArrowFiles()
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

    def read_documents(self) -> "corpus.Documents":
        from spark_anchor.corpus.documents import Documents
        from spark_anchor.spark.dataset import SparkDataset

        read = self.read_frame()
        return Documents(
            SparkDataset(read.frame), read.column, read.vocabulary, read.id_column, read.width
        )

    def read_frame(self) -> "Documents":
        from spark_anchor.readers.documents import check_inputs, read_documents

        inputs, settings = self.values["inputs"], InputSettings.picked_from(self.values)
        self.protect(filter(None, [*inputs, settings.vocabulary]))
        if not self._plain_paths_may_be_remote(""):
            check_inputs(inputs, settings)
        spark = self.spark
        with stage("open", "Opening the input"):
            documents = read_documents(spark, inputs, settings)
        self.rejected = documents.rejected
        return documents

    def finish(self, *lines: str) -> None:
        """Print the closing summary."""
        from spark_anchor.report.terminal import seconds_text

        if self.rejected:
            lines += (f"Malformed records: {self.rejected:,}, now in {self.values['rejects']}",)
        log.info("\n".join([*lines, seconds_text(self.seconds)]), extra={"stage": ""})

    def _plain_paths_may_be_remote(self, path: str) -> bool:
        """Where Hadoop is configured, a path with no scheme is on its default file system."""
        configured = {"HADOOP_CONF_DIR", "SPARK_CONF_DIR", "SPARK_HOME"}
        if scheme(path) or (remote_address(self.values["master"]) or "").startswith("sc://"):
            return False
        is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        return is_submitted or (self.values["uses_spark"] and bool(configured & set(os.environ)))
