"""MLflow loads a logged model by this module's path and function, so neither may move."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.settings.base import Options

_NO_TOPIC = -1  # MLflow's integers have no null.


class _Pyfunc:
    def __init__(self, model: TopicModel, options: Options):
        self._model = model
        self._options = options

    def get_raw_model(self) -> TopicModel:
        return self._model

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        table = self._model.infer(frame.iloc[:, 0], **self._options)
        columns = {name: table[name] for name in table.column_names}
        columns |= {name: pc.fill_null(table[name], _NO_TOPIC) for name in ("topTopic", "topicId")}
        return pa.table(columns).to_pandas().set_index(frame.index)


def _load_pyfunc(path: str, model_config: Options | None = None) -> _Pyfunc:
    return _Pyfunc(TopicModel.load(path), model_config or {})
