"""Print a model's topics. Starts no JVM."""

from dataclasses import asdict

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.settings.ranking import RankSettings


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_form("table", "csv", "json")
    parser.add_settings("words", RankSettings)


def run(run: Run) -> None:
    from spark_anchor.report.terminal import topics_text

    ranking = asdict(RankSettings.picked_from(run.values))
    model = run.load_model(run.values["model"])
    run.console.result(topics_text(model, run.values["as"] or "table", **ranking))
