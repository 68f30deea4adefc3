import sys

from spark_anchor.cli.main import main

sys.exit(main())
