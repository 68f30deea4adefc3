"""Score a model on documents that it was not fitted on."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.inputs import AnnotatedInputSettings, InputSettings
from spark_anchor.settings.ranking import share

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.corpus.documents import Documents
    from spark_anchor.infer.evaluation import Evaluation

FAILED_CHECK = 3
TOLERANCE = 0.05
RESAMPLES = 5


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
        help="the share by which perplexity may be higher, and known tokens fewer "
        f"(default: {TOLERANCE})",
    )
    parser.add_switch("--stability", "also refit resamples of INPUT, to see which topics recur")
    parser.add_argument("--resamples", metavar="N", help=f"for --stability (default: {RESAMPLES})")
    parser.add_argument("--seed", metavar="N", help="seed of the resamples (default: 0)")
    parser.add_settings("categories", AnnotatedInputSettings, only=("category_col",))
    parser.add_settings("input", InputSettings)


def run(run: Run) -> int:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.infer.comparison import compare_models
    from spark_anchor.report.sorting import format_check
    from spark_anchor.report.tables import as_json
    from spark_anchor.report.terminal import comparison_text, evaluation_text
    from spark_anchor.topics.tree import require_categories
    from spark_anchor.train.stability import measure_stability

    values = run.values
    if values["tolerance"] is not None and not values["against"]:
        raise InputError("--tolerance has nothing to apply to. Add --against MODEL.")
    tolerance = TOLERANCE if values["tolerance"] is None else values["tolerance"]
    tolerance = checked("tolerance", share, tolerance)
    if values["resamples"] is not None and not values["stability"]:
        raise InputError("--resamples has nothing to apply to. Add --stability.")
    resamples = checked("resamples", whole(1, 1000), values["resamples"] or RESAMPLES)
    model = TopicModel.load(values["model"])
    other = TopicModel.load(values["against"]) if values["against"] else None
    if values["category_col"]:
        require_categories(model)
    tagged = run.read_documents()
    documents = replace(tagged, category_column=None)

    def score(model: "TopicModel", documents: "Documents" = documents) -> "Evaluation":
        with stage("evaluate", "Scoring"):
            return model.evaluate(documents)

    scores = score(model, tagged)
    if values["stability"]:
        found = measure_stability(model, documents, resamples, values["seed"])
        topics = scores.topics
        for name in ("stability", "lowest", "recurs"):
            topics = topics.append_column(name, found[name])
        scores = replace(scores, topics=topics)
    check = compare_models(model, scores, other, score, tolerance) if other else None
    facts = scores.to_dict() | ({"against": vars(check)} if check else {})
    note("evaluation", **{name: value for name, value in facts.items() if name != "topics"})
    if values["as"] == "json":
        run.console.result(as_json(facts))
    else:
        run.console.result(
            evaluation_text(scores) + (f"\n{comparison_text(check)}" if check else "")
        )
        if scores.categories:
            run.console.result("\n" + format_check(scores.categories))
    run.finish()
    return FAILED_CHECK if check and not check.passed else 0
