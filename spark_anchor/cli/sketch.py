"""Reduce documents to a sketch, which can be merged with others and fitted without them."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.fitting import StoredSketchSettings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.words import WordSettings

if TYPE_CHECKING:
    from spark_anchor.api.corpus_sketch import CorpusSketch

_HELP = {  # where the defaults are not those of `fit`
    "min_df": "keep words in at least this many documents, or this share (default: 1)",
    "max_df": "keep words in at most this many documents, or this share (default: all)",
    "projection": "the random projection (default: striped)",
    "dimensions": "columns of the sketch; at least 4k is best (default: 1,024)",
}


def add_arguments(parser: Parser) -> None:
    parser.add_inputs()
    parser.add_output("SKETCH", "folder for the sketch")
    parser.add_argument(
        "--like", metavar="SKETCH_OR_MODEL", help="copy its tokeniser, projection and weights"
    )
    parser.add_switch("--same-vocabulary", "also count only the words of --like")
    parser.add_switch("--skip-empty", "if the input has no rows, write nothing and exit with 0")
    parser.add_settings("input", InputSettings)
    parser.add_settings("words", WordSettings)
    parser.add_settings("sketch", StoredSketchSettings)
    for name, text in _HELP.items():
        parser.options()[name].help = text
    parser.options()["projection"].metavar = "striped|fixed|sparse|gaussian"


def run(run: Run) -> None:
    from spark_anchor.api.corpus_sketch import CorpusSketch
    from spark_anchor.api.sketching import plan_sketch
    from spark_anchor.formats.sketch import SKETCH

    values = run.values
    output = require(run.values, "output", "sketch")
    SKETCH.check_target(run.files(output), output, bool(values["overwrite"]))
    options = {name: values[name] for name in StoredSketchSettings.names()}
    like = values["like"]
    same = bool(values["same_vocabulary"])
    run.protect([like] if like else [])
    plan = plan_sketch(like, same, options)
    documents = run.read_documents()
    if values["skip_empty"] and documents.rows.is_empty():
        run.finish("The input has no rows, so no sketch was written.")
    else:
        finish(run, CorpusSketch(**vars(plan.run(documents))), output)


def finish(run: Run, sketch: "CorpusSketch", path: str) -> None:
    from spark_anchor.report.terminal import corpus_text

    with stage("save", "Saving the sketch"):
        sketch.save(path, bool(run.values["overwrite"]))
    note("counts", **sketch.summary)
    sample = f"Sample: {sketch.summary['sample_documents']:,} of the documents"
    run.finish(corpus_text(sketch.summary), sample, f"Sketch: {path}")
