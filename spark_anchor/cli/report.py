"""Write one HTML page for browsing the topics, and with an INPUT its documents."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.report import ReportSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.readers.documents import Documents
    from spark_anchor.report.result import Report


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs("*")
    parser.add_output("FILE.html", "the page")
    parser.add_settings("report", ReportSettings)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.report.local import model_report

    output = require(run.values, "output", "report.html")
    settings = ReportSettings.picked_from(run.values)
    run.values["uses_spark"] = bool(run.values["inputs"])
    model = run.load_model(run.values["model"])
    check_target(run, output)
    if run.values["inputs"]:
        documents = run.read_documents().for_model(model.vocabulary)
        report = of_documents(run, model, documents, settings)
    else:
        report = model_report(model, settings)
    size = save(run, report, output)
    run.finish(f"Report: {output} ({size / 1e6:.1f} MB)")


def check_target(run: Run, path: str) -> None:
    from spark_anchor.report.page import chart_library
    from spark_anchor.report.result import REPORT

    chart_library()
    inputs = run.values.get("inputs", ())
    REPORT.check_target(run.files(path), path, bool(run.values["overwrite"]), inputs)


def of_documents(
    run: Run, model: "TopicModel", documents: "Documents", settings: ReportSettings
) -> "Report":
    from spark_anchor.report.result import Report
    from spark_anchor.spark.reporting import frame_findings

    frame = documents.frame
    with run.stages("report", "Reading the documents' topics"):
        findings = frame_findings(model, frame, documents.column, documents.id_column, settings)
    note("counts", **findings.corpus)
    return Report(model, findings, settings)


def save(run: Run, report: "Report", path: str) -> int:
    """Return the page's size in bytes."""
    from spark_anchor.report.result import REPORT

    with run.stages("page", "Writing the report"):
        content = report.to_html().encode()
        REPORT.write(run.files(path), path, content, bool(run.values["overwrite"]))
    return len(content)
