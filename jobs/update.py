"""`spark-anchor update` for spark-submit: spark-submit jobs/update.py --help"""

import sys

from spark_anchor.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["update", *sys.argv[1:]]))
