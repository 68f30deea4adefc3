"""`spark-anchor sketch` for spark-submit: spark-submit jobs/sketch.py --help"""

import sys

from spark_anchor.cli.main import main

if __name__ == "__main__":
    if status := main(["sketch", *sys.argv[1:]]):  # Databricks takes any exit for a failure.
        sys.exit(status)
