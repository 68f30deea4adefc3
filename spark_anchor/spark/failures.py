"""Bring an input error raised on an executor back to the driver as itself."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from spark_anchor.errors import InputError

_RAISED = re.compile(rf"{re.escape(InputError.__module__)}\.{InputError.__name__}: (.+)")
_MISSING = re.compile(r"ModuleNotFoundError: No module named ('[\w.]+')")


@contextmanager
def input_errors_unwrapped() -> Iterator[None]:
    """Spark passes on only the text of a worker's traceback, so the message must be one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if raised := _RAISED.search(str(error)):
            raise InputError(raised[1].strip()) from None
        if "Python worker" in str(error) and (missing := _MISSING.search(str(error))):
            raise InputError(
                f"The executors' Python has no module {missing[1]}. Install spark-anchor on every "
                "executor, and set PYSPARK_PYTHON to that Python."
            ) from None
        raise
