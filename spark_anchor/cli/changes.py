"""Print the topics that are new, gone or drifted between two models."""

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.cli.topics import show
from spark_anchor.runtime.progress import note


def add_arguments(parser: Parser) -> None:
    parser.add_argument("earlier", metavar="OLD", help="the earlier model")
    parser.add_argument("model", metavar="NEW", help="the later model")
    parser.add_form("table", "csv", "json")
    parser.add_output("FILE", "write the changes there, in place of standard output")


def run(run: Run) -> None:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.report.terminal import changes_text
    from spark_anchor.topics.changes import list_changes

    paths = run.values["model"], run.values["earlier"]
    table = list_changes(*map(TopicModel.load, paths))
    statuses = table["status"].to_pylist()
    note("changes", **{each: statuses.count(each) for each in ("same", "drifted", "new", "gone")})
    show(run, changes_text(table, run.values["as"] or "table"), paths)
