"""Find the rows that are most like a query, by its words and by its meaning."""

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.base import checked, string, whole
from spark_anchor.settings.inputs import InputSettings

TOP = 10
MOST_ROWS = 100_000  # They are all held in the driver's memory.


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_argument("--query", metavar="TEXT", help="a few words, or a whole document")
    parser.add_argument("--top", metavar="N", help=f"rows to show (default: {TOP})")
    parser.add_form("table", "csv", "json")
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.report.hits import find_hits, format_hits, shorten_passages

    values = run.values
    query = checked("query", string, require(values, "query", '"my card was stolen"'))
    top = checked("top", whole(1, MOST_ROWS), TOP if values["top"] is None else values["top"])
    form = values["as"] or "table"
    model = run.model()
    documents = run.read_documents()
    with stage("search", "Searching"):
        hits = find_hits(model.predictor, documents, query, top)
    note("counts", found_rows=len(hits))
    if form == "table":
        hits = shorten_passages(hits, query)
    run.console.result(format_hits(hits, form, model.topics.has_categories))
    run.finish()
