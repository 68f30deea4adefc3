"""Save and load AnchorLDA and its model, with the metadata/ that a Pipeline reads."""

import json
import os
import time
from typing import Any

from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.formats.model import read_model, write_model
from spark_anchor.settings.words import Listed, Typed
from spark_anchor.spark.context import spark_context
from spark_anchor.spark.files import session_files

_METADATA = "metadata/part-00000"
_PLAIN_WORDS = "plainStopWords"


class EstimatorWriter(DefaultParamsWriter):
    """Also records which of the stopWords are words, since JSON cannot tell "it" from Italian."""

    def saveImpl(self, path: str) -> None:
        sources = self.instance.getStopWords() or []  # type: ignore[attr-defined]
        words = [source for source in sources if not isinstance(source, Typed | Listed)]
        spark = spark_context(self.sparkSession) or self.sparkSession  # Spark 3.5 takes no session
        self.saveMetadata(self.instance, path, spark, extraMetadata={_PLAIN_WORDS: words})


class EstimatorReader(DefaultParamsReader):
    def load(self, path: str) -> Any:
        estimator = super().load(path)
        if sources := estimator.getStopWords():
            spark = spark_context(self.sparkSession) or self.sparkSession
            words = set(self.loadMetadata(path, spark).get(_PLAIN_WORDS, []))
            estimator.setStopWords([item if item in words else Listed(item) for item in sources])
        return estimator


class ModelWriter(MLWriter):
    def __init__(self, model: Any):
        super().__init__()
        self._model = model

    def save(self, path: str) -> None:
        # MLWriter would delete whatever is at the path before writing anything.
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        model = self._model
        spark = self.sparkSession
        metadata = {
            "class": f"{type(model).__module__}.{type(model).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark.version,
            "uid": model.uid,
            "paramMap": {p.name: model.getOrDefault(p) for p in model.params if model.isSet(p)},
            "defaultParamMap": {},
        }
        parts = {_METADATA: json.dumps(metadata).encode() + b"\n"}
        write_model(model.topicModel, session_files(spark), path, self.shouldOverwrite, parts)


class ModelReader(MLReader):
    def __init__(self, model_class: type):
        super().__init__()
        self._model_class = model_class

    def load(self, path: str) -> Any:
        topics, parts = read_model(session_files(self.sparkSession), os.fspath(path))
        model = self._model_class(topics.cast_to(TopicModel))
        if _METADATA in parts:
            metadata = json.loads(parts[_METADATA])
            model._resetUid(metadata["uid"])._set(**metadata["paramMap"])
        return model
