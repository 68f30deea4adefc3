"""Score a model on documents that it was not fitted on."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.progress import log
from spark_anchor.settings.base import checked
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.ranking import share

if TYPE_CHECKING:
    from spark_anchor.model.evaluation import Evaluation
    from spark_anchor.model.topic_model import TopicModel

FAILED_CHECK = 3
TOLERANCE = 0.05


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_form("table", "json")
    parser.add_argument(
        "--against", metavar="MODEL", help="exit with status 3 if MODEL is clearly better"
    )
    parser.add_argument(
        "--tolerance",
        metavar="X",
        help="how much worse passes: this share in perplexity, and this much in NPMI "
        f"(default: {TOLERANCE})",
    )
    parser.add_settings("input", InputSettings)


def run(run: Run) -> int:
    from spark_anchor.model.evaluation import Scorer
    from spark_anchor.model.inference import WordCounter
    from spark_anchor.report.tables import as_json
    from spark_anchor.report.terminal import evaluation_text
    from spark_anchor.spark.scoring import summed_scores

    values = run.values
    if values["tolerance"] is not None and not values["against"]:
        raise InputError("--tolerance has nothing to apply to. Add --against MODEL.")
    tolerance = TOLERANCE if values["tolerance"] is None else values["tolerance"]
    tolerance = checked("tolerance", share, tolerance)
    model = run.load_model(values["model"])
    documents = run.read_documents()

    def score(model: "TopicModel") -> "Evaluation":
        scorer = Scorer(model)
        with run.stages("evaluate", "Scoring"):
            totals = summed_scores(documents.frame, documents.column, WordCounter(model), scorer)
        return scorer.evaluation(model, totals)

    scores = score(model)
    as_text = values["as"] != "json"
    run.console.result(evaluation_text(scores) if as_text else as_json(scores.to_dict()))
    log.debug("%s", tolerance)
    run.finish()
    return 0
