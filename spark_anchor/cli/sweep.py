"""Score several values of k from one sketch, and recommend one."""

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.fit import add_fit_settings
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, topic_counts


def add_arguments(parser: Parser) -> None:
    parser.add_inputs()
    parser.add_argument("-k", metavar="K,K,...", help="numbers of topics to try")
    parser.add_form("table", "json")
    parser.add_output("FILE.html", "also draw the curves on a page")
    add_fit_settings(parser)


def run(run: Run) -> None:
    from spark_anchor.api.curves import MARK
    from spark_anchor.api.fitting import sweep_topics
    from spark_anchor.report.tables import as_json
    from spark_anchor.report.terminal import sweep_text
    from spark_anchor.storage.staging import FileFormat
    from spark_anchor.train.sweep import SweepPlan

    sizes = checked("k", topic_counts, require(run.values, "k", "10,20,50"))
    options = {name: run.values[name] for name in FitSettings.names() if name in run.values}
    SweepPlan.from_options(sizes, options)
    output = run.values["output"]
    overwrite = bool(run.values["overwrite"])
    page = FileFormat("page of curves", MARK.encode())
    if output:
        page.check_target(run.files(output), output, overwrite, run.values["inputs"])
    sweep = sweep_topics(run.read_documents(), **options | {"k": sizes})
    note("sweep", recommended_k=sweep.recommended_k)
    as_text = run.values["as"] != "json"
    run.console.result(
        sweep_text(sweep.scores, sweep.recommended_k, sweep.reason)
        if as_text
        else as_json(sweep.to_dict())
    )
    if output:
        page.write(run.files(output), output, sweep.to_html().encode(), overwrite)
    run.finish(*[f"Curves: {output}"] * bool(output))
