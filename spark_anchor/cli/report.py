"""Write one HTML page for browsing the topics, and with an INPUT its documents."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.report import ReportSettings

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.corpus.documents import Documents


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs("*")
    parser.add_output("FILE.html", "the page")
    parser.add_argument("--earlier", metavar="OLD", help="show what has changed since this model")
    parser.add_settings("report", ReportSettings)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.topics.tree import CATEGORIES

    output = require(run.values, "output", "report.html")
    settings = ReportSettings.picked_from(run.values)
    model = run.model()
    earlier = TopicModel.load(run.values["earlier"]) if run.values["earlier"] else None
    if earlier and run.values["level"]:
        is_by_category = str(run.values["level"]).lower() == CATEGORIES
        has_level = is_by_category and earlier.topics.has_categories
        earlier = earlier.coarsen(CATEGORIES if has_level else min(model.k, earlier.k))
    check_target(run, output)
    documents = run.read_documents() if run.values["inputs"] else None
    size = write_report(run, model, documents, settings, output, earlier)
    run.finish(f"Report: {output} ({size / 1e6:.1f} MB)")


def check_target(run: Run, path: str) -> None:
    from spark_anchor.report.result import REPORT

    inputs = run.values.get("inputs", ())
    REPORT.check_target(run.files(path), path, bool(run.values["overwrite"]), inputs)


def write_report(
    run: Run,
    model: "TopicModel",
    documents: "Documents | None",
    settings: ReportSettings,
    path: str,
    earlier: "TopicModel | None" = None,
) -> int:
    """Return the page's size in bytes."""
    from spark_anchor.report.reporting import build_report
    from spark_anchor.report.result import REPORT

    with stage("report", "Reading the documents' topics") if documents else nullcontext():
        report = build_report(model, documents, settings, earlier)
    note("counts", **report.corpus_counts)
    with stage("page", "Writing the report"):
        content = report.to_html().encode()
        REPORT.write(run.files(path), path, content, bool(run.values["overwrite"]))
    return len(content)
