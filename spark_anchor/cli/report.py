"""Write one HTML page for browsing the topics, and with an INPUT its documents."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.report import ReportSettings

if TYPE_CHECKING:
    from spark_anchor.corpus.documents import Documents
    from spark_anchor.model.topic_model import TopicModel


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs("*")
    parser.add_output("FILE.html", "the page")
    parser.add_settings("report", ReportSettings)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:

    output = require(run.values, "output", "report.html")
    settings = ReportSettings.picked_from(run.values)
    model = run.model()
    check_target(run, output)
    documents = run.read_documents() if run.values["inputs"] else None
    size = write_report(run, model, documents, settings, output)
    run.finish(f"Report: {output} ({size / 1e6:.1f} MB)")


def check_target(run: Run, path: str) -> None:
    from spark_anchor.report.page import chart_library
    from spark_anchor.report.result import REPORT

    chart_library()
    inputs = run.values.get("inputs", ())
    REPORT.check_target(run.files(path), path, bool(run.values["overwrite"]), inputs)


def write_report(
    run: Run,
    model: "TopicModel",
    documents: "Documents | None",
    settings: ReportSettings,
    path: str,
) -> int:
    """Return the page's size in bytes."""
    from spark_anchor.report.reporting import report_of
    from spark_anchor.report.result import REPORT

    with stage("report", "Reading the documents' topics") if documents else nullcontext():
        report = report_of(model, documents, settings)
    note("counts", **report._findings.corpus)
    with stage("page", "Writing the report"):
        content = report.to_html().encode()
        REPORT.write(run.files(path), path, content, bool(run.values["overwrite"]))
    return len(content)
