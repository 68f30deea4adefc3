"""`spark-anchor name` for spark-submit: spark-submit jobs/name.py --help"""

import sys

from spark_anchor.cli.main import main

if __name__ == "__main__":
    if status := main(["name", *sys.argv[1:]]):  # Databricks takes any exit for a failure.
        sys.exit(status)
