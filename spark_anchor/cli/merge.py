"""Add sketches up into one. Starts no JVM for local paths."""

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.cli.sketch import finish
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.fitting import MergeSettings


def add_arguments(parser: Parser) -> None:
    parser.add_argument("sketches", nargs="+", metavar="SKETCH", help="folders that `sketch` wrote")
    parser.add_output("SKETCH", "folder for their sum")
    parser.add_settings("words", MergeSettings)


def run(run: Run) -> None:
    from spark_anchor.api.sketching import merge_sketches
    from spark_anchor.formats.sketch import SKETCH

    paths = run.values["sketches"]
    output = require(run.values, "output", "merged")
    run.protect(paths)
    SKETCH.check_target(run.files(output), output, bool(run.values["overwrite"]))
    with stage("merge", "Merging"):
        sketch = merge_sketches(paths, vocab_size=run.values["vocab_size"])
    finish(run, sketch, output)
