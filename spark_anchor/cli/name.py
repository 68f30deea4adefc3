"""Ask a language model for the names of topics and branches. Your own names stay."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.errors import SparkAnchorError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.language_model import LanguageModel

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs("*")
    parser.add_output("MODEL", "folder for a named copy (default: name in place)")
    parser.add_settings("language model", LanguageModel)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.cli.changing import ModelChange
    from spark_anchor.report.llm_naming import Naming

    require(run.values, "endpoint", "http://localhost:8000/v1")
    require(run.values, "llm", "llama3.2")
    settings = LanguageModel.picked_from(run.values)
    change = ModelChange(run)
    stops: list[BaseException] = []

    def name(model: "TopicModel") -> "TopicModel":
        naming = Naming(model, settings)
        documents = run.read_documents() if run.values["inputs"] else None
        try:
            if warning := naming.run(documents):
                log.warning(warning)
        except (SparkAnchorError, KeyboardInterrupt) as stop:
            if not naming.named:
                raise
            log.warning(f"{naming.describe_stop(stop)} It is saved as {change.output}.")
            stops.append(stop)
        return naming.model

    change.apply(name, steps=[], may_repeat=True)
    if stops:
        raise stops[0]
    run.finish(f"Model: {change.output}")
