"""Choose where a command runs: in this process, or on Spark."""

import os
from typing import TYPE_CHECKING, NamedTuple

from spark_anchor.cli.session import is_submitted, remote_address
from spark_anchor.errors import InputError
from spark_anchor.settings.base import Options
from spark_anchor.settings.destination import Destination
from spark_anchor.settings.inputs import AnnotatedInputSettings
from spark_anchor.storage.files import ArrowFiles, scheme
from spark_anchor.text.limits import format_size

if TYPE_CHECKING:
    from spark_anchor.readers.inputs import Input

ENGINES = ("auto", "local", "spark")
LOCAL_BYTES = 256 << 20  # the local engine holds the input in memory, several times over
# The options that name files.
PATHS = (
    "inputs",
    "model",
    "earlier",
    "edits",
    "sketch",
    "sketches",
    "output",
    "rejects",
    "vocabulary",
    "config",
)
HADOOP_SETTINGS = "HADOOP_CONF_DIR", "SPARK_CONF_DIR", "SPARK_HOME"


class Engine(NamedTuple):
    name: str
    reason: str
    input: "Input | None" = None  # as it was listed for the choice
    fault: InputError | None = None  # found in the input, and raised when that is to be read


def given_paths(values: Options, names: tuple[str, ...] = PATHS) -> list[str]:
    given = [values.get(name) or [] for name in names]
    return [str(one) for some in given for one in (some if isinstance(some, list) else [some])]


def choose_engine(command: str, values: Options) -> Engine:
    """A local input is listed here, so that a fault in it never waits for a JVM."""
    asked = values["engine"] or "auto"
    inputs = values.get("inputs") or []
    if asked == "local" and values["master"]:
        raise InputError("--master names a Spark, and --engine local uses none. Leave one out.")
    if asked == "local" and Destination.from_options(values):
        raise InputError("Only Spark writes tables and partitions. Leave out --engine local.")
    if asked == "local":
        return Engine("local", "--engine local was given")
    if is_submitted():
        return Engine("spark", "it runs under spark-submit")
    input = None
    reason = _reason_in_options(command, values)
    is_local = not any(map(scheme, given_paths(values, ("inputs", "rejects", "vocabulary"))))
    if inputs and (is_local or not reason):
        from spark_anchor.readers.inputs import Input

        try:
            input = Input(ArrowFiles(), inputs, AnnotatedInputSettings.picked_from(values))
        except InputError as fault:
            if not any(name in os.environ for name in HADOOP_SETTINGS):
                return Engine("spark" if reason else "local", reason or "by default", None, fault)
            reason = reason or "the input was not found or read without Hadoop's settings"
    if reason or input is None:
        return Engine("spark", reason) if reason else Engine("local", "no documents are read")
    if what := input.needs_spark():
        return Engine("spark", f"only Spark can read {what}")
    if sum(source.weight for source in input.sources) > LOCAL_BYTES:
        return Engine("spark", f"the input is over {format_size(LOCAL_BYTES)}")
    return Engine("local", f"the input is under {format_size(LOCAL_BYTES)}", input)


def _reason_in_options(command: str, values: Options) -> str | None:
    if values["engine"] == "spark":
        return "--engine spark was given"
    if command == "demo":
        return "the demo shows the Spark job"
    if Destination.from_options(values):
        return "only Spark writes tables, partitions and other data sources"
    reads_documents = bool(values.get("inputs"))
    if reads_documents and values["master"]:
        return "--master was given"
    if reads_documents and remote_address(None):
        return "SPARK_REMOTE is set"
    if reads_documents and "HADOOP_CONF_DIR" in os.environ:
        return "HADOOP_CONF_DIR is set"
    for path in given_paths(values, (*PATHS, "summary", "align_to", "stop_words", "seed_words")):
        if scheme(path) not in ArrowFiles.SCHEMES:
            return f"only Spark reaches {scheme(path)}://"
    return None
