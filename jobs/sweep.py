"""`spark-anchor sweep` for spark-submit: spark-submit jobs/sweep.py --help"""

import sys

from spark_anchor.cli.main import main

if __name__ == "__main__":
    if status := main(["sweep", *sys.argv[1:]]):  # Databricks takes any exit for a failure.
        sys.exit(status)
