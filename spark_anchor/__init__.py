"""Topic modelling for corpora that live on Spark.

The names below are the public Python interface; the sub-packages are internal. Exports are lazy,
so that `TopicModel` and `fit_topics` never import PySpark.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_anchor.runtime.java import offer_java as _offer_java
from spark_anchor.version import __version__ as __version__

if TYPE_CHECKING:
    from spark_anchor.api.corpus_sketch import CorpusSketch
    from spark_anchor.api.fitting import fit_topics, sweep_topics
    from spark_anchor.api.reporting import report_topics
    from spark_anchor.api.sketching import merge_sketches, sketch_documents
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.api.transformer import TopicTransformer
    from spark_anchor.errors import InputError, SparkAnchorError, TopicWarning
    from spark_anchor.ml.estimator import AnchorLDA
    from spark_anchor.ml.model import AnchorLDAModel
    from spark_anchor.ml.streaming import update_each_batch
    from spark_anchor.readers.table import read_table
    from spark_anchor.report.result import Report
    from spark_anchor.settings.language_model import LanguageModel
    from spark_anchor.spark.reading import read_documents

__all__ = [
    "AnchorLDA",
    "AnchorLDAModel",
    "CorpusSketch",
    "InputError",
    "LanguageModel",
    "Report",
    "SparkAnchorError",
    "TopicModel",
    "TopicTransformer",
    "TopicWarning",
    "fit_topics",
    "merge_sketches",
    "read_documents",
    "read_table",
    "report_topics",
    "sketch_documents",
    "sweep_topics",
    "update_each_batch",
]

_MODULES = {
    "AnchorLDA": "ml.estimator",
    "AnchorLDAModel": "ml.model",
    "CorpusSketch": "api.corpus_sketch",
    "InputError": "errors",
    "LanguageModel": "settings.language_model",
    "Report": "report.result",
    "SparkAnchorError": "errors",
    "TopicModel": "api.topic_model",
    "TopicTransformer": "api.transformer",
    "TopicWarning": "errors",
    "fit_topics": "api.fitting",
    "merge_sketches": "api.sketching",
    "read_documents": "spark.reading",
    "read_table": "readers.table",
    "report_topics": "api.reporting",
    "sketch_documents": "api.sketching",
    "sweep_topics": "api.fitting",
    "update_each_batch": "ml.streaming",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_offer_java()  # before the user's script starts Spark
