"""Print a model's topics. Starts no JVM."""

from collections.abc import Iterable
from dataclasses import asdict

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.settings.ranking import RankSettings


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_switch("--tree", "show the topics under broader ones")
    parser.add_form("table", "csv", "json")
    parser.add_output("FILE", "write the topics there, in place of standard output")
    parser.add_settings("words", RankSettings)


def run(run: Run) -> None:
    from spark_anchor.report.terminal import topics_text, tree_text

    ranking = asdict(RankSettings.picked_from(run.values))
    model = run.model()
    text = (tree_text if run.values["tree"] else topics_text)(
        model, run.values["as"] or "table", **ranking
    )
    show(run, text, [run.values["model"]])


def show(run: Run, text: str, models: Iterable[str]) -> None:
    """Print a table that was made from `models`, or write it to --output."""
    from spark_anchor.formats.model import MODEL
    from spark_anchor.storage.staging import FileFormat

    if output := run.values["output"]:
        table = FileFormat("table of topics", b"topic")
        overwrite = bool(run.values["overwrite"])
        stored = [
            f"{path}/{name}" for path in models for name in (MODEL.manifest_name, *MODEL.entries)
        ]
        table.write(run.files(output), output, f"{text}\n".encode(), overwrite, stored)
    else:
        run.console.result(text)
