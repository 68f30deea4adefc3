"""jobs/fit.py, which waits before the sketch and before the second pass, until it is let go.

Tasks take a tenth of a second here, so a test that only watched the log would come too late.
"""

import logging
import os
import runpy
from pathlib import Path

from spark_anchor.spark.dataset import SparkDataset


class Pause(logging.Handler):
    def emit(self, record):
        if record.getMessage().strip().startswith(("Sketching", "pass 2,")):
            print("Paused.", flush=True)
            Path(os.environ["HOME"], "go").read_bytes()  # a named pipe


if __name__ == "__main__":
    SparkDataset.fetch_bytes = 0  # or the driver would refine so small a corpus itself
    logging.getLogger("spark_anchor").addHandler(Pause())
    runpy.run_path("jobs/fit.py", run_name="__main__")
