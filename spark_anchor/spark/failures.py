"""Make Spark's failures readable."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec

from pyspark.errors import PySparkException

from spark_anchor.errors import InputError
from spark_anchor.storage.files import FULL_DISK, is_full_disk

# What a call into Spark may raise. The package pyspark-client comes without py4j.
SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
if find_spec("py4j"):
    SPARK_ERRORS += (import_module("py4j.protocol").Py4JError,)

_RAISED = re.compile(rf"{re.escape(InputError.__module__)}\.{InputError.__name__}: (.+)")
_MISSING = re.compile(r"ModuleNotFoundError: No module named ('[\w.]+')")
_UNSEEN = re.compile(r"(?:File file:|No such file or directory: ')(/[^\n']*?)(?: does not exist|')")
_SQL_LOGGERS = "SQLQueryContextLogger", "DataFrameQueryContextLogger"
_logs_errors = ContextVar("logs_errors", default=True)


@contextmanager
def input_errors_unwrapped() -> Iterator[None]:
    """Bring an input error raised on an executor back to the driver as itself.

    Spark passes on only the text of a worker's traceback, so the message must be one line.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if raised := _RAISED.search(str(error)):
            raise InputError(raised[1].strip()) from None
        if is_full_disk(str(error)):
            raise InputError(
                f"Spark could not write an output or its own scratch files (spark.local.dir). "
                f"{FULL_DISK}"
            ) from None
        if "Python worker" in str(error) and (missing := _MISSING.search(str(error))):
            raise InputError(
                f"The executors' Python has no module {missing[1]}. Install spark-anchor on every "
                "executor, and set PYSPARK_PYTHON to that Python."
            ) from None
        if "OversizedAllocationException" in str(error):
            raise InputError(
                "A batch of rows has over 2 GB, as some documents are far longer than the first "
                "ones. Set spark.sql.execution.arrow.maxRecordsPerBatch to 100, or use Spark 4."
            ) from None
        if (unseen := _UNSEEN.search(str(error))) and os.path.exists(unseen[1]):
            raise InputError(
                f"An executor does not see {unseen[1]}, which the driver does. Put it on storage "
                "that all hosts share, such as hdfs://, s3a:// or a folder that each one mounts."
            ) from None
        raise


@contextmanager
def errors_unlogged() -> Iterator[None]:
    """PySpark 4 logs an SQL error with its whole stack, even if the error is then handled.

    Only those two loggers are held back, and only in this thread.
    """
    if find_spec("pyspark.logger"):
        loggers = import_module("pyspark.logger").PySparkLogger  # they must be of its class
        for name in _SQL_LOGGERS:
            loggers.getLogger(name).addFilter(_is_logged)
    token = _logs_errors.set(False)
    try:
        yield
    finally:
        _logs_errors.reset(token)


def _is_logged(record: logging.LogRecord) -> bool:
    return _logs_errors.get()


def first_sentence(error: Exception) -> str:
    """The cause in a message from Spark, without its error class, plan or stack."""
    text = str(getattr(error, "java_exception", None) or error).strip() or type(error).__name__
    line = re.sub(r"^([\w.]+(Exception|Error): )*(\[[A-Z_.]+\] )?", "", text.splitlines()[0])
    line = line.replace("`", "'")  # in our messages, backticks mark options
    return re.split(r"(?<=\.) [A-Z]| SQLSTATE|; line \d", line)[0].rstrip(" .;")[:300] + "."
