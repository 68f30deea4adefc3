"""Save and load AnchorLDAModel: the one stored form, plus the metadata/ that a Pipeline reads."""

import json
import os
import time
from typing import Any

from pyspark.ml.util import MLReader, MLWriter

from spark_anchor.model.stored import read_model, write_model
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.spark.files import session_files

_METADATA = "metadata/part-00000"


class ModelWriter(MLWriter):
    def __init__(self, model: Any):
        super().__init__()
        self._model = model

    def save(self, path: str) -> None:
        # MLWriter would delete whatever is at the path before writing anything.
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        model, spark = self._model, self.sparkSession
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
        topics, parts = read_model(TopicModel, session_files(self.sparkSession), os.fspath(path))
        model = self._model_class(topics)
        if _METADATA in parts:
            metadata = json.loads(parts[_METADATA])
            model._resetUid(metadata["uid"])._set(**metadata["paramMap"])
        return model
