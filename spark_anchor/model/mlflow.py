"""A model as an MLflow pyfunc. A logged model records this module's path and `_load_pyfunc`."""

import tempfile
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.segmenters import EXTRAS

if TYPE_CHECKING:
    from mlflow.types.schema import Array, DataType, Object

# Besides the package itself, which is logged with the model.
_NEEDED = "numba", "numpy", "pandas", "pyarrow", "scipy", "threadpoolctl"
_CUTTERS = {
    "zh-Hant": "rjieba",
    "ja": "fugashi",
    "ko": "kiwipiepy",
}  # apart from their dictionaries
_MLFLOW_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "double",
    pa.float64(): "double",
    pa.string(): "string",
}
_NO_TOPIC = -1  # MLflow's integers have no null


def logged(model: TopicModel, name: str, options: dict[str, Any], logging: dict[str, Any]) -> Any:
    try:
        import mlflow
        from mlflow.types.schema import ColSpec, Schema
    except ImportError:
        raise InputError("This needs MLflow. Run `pip install mlflow`.") from None

    settings = InferenceSettings.from_keywords(options)
    options = {option: getattr(settings, option) for option in options}
    columns = model.infer([""], **options).schema
    outputs = Schema([ColSpec(_mlflow_type(column.type), column.name) for column in columns])
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        own = {
            "signature": mlflow.models.ModelSignature(Schema([ColSpec("string")]), outputs),
            "code_paths": [str(Path(__file__).parents[1])],
            "pip_requirements": _requirements(model),
            "model_config": options,
        }
        return mlflow.pyfunc.log_model(
            name=name, loader_module=__name__, data_path=f"{folder}/model", **own | logging
        )


def _mlflow_type(kind: pa.DataType) -> "DataType | Array | Object":
    from mlflow.types.schema import Array, DataType, Object, Property

    if pa.types.is_list(kind):
        return Array(_mlflow_type(kind.value_type))
    if pa.types.is_struct(kind):
        return Object([Property(field.name, _mlflow_type(field.type)) for field in kind])
    return DataType[_MLFLOW_TYPES[kind]]


def _requirements(model: TopicModel) -> list[str]:
    names = set(_NEEDED)
    for code in model._tokenizer.segmenters:
        names |= {EXTRAS[code][1], _CUTTERS.get(code, EXTRAS[code][1])}
    return [f"{name}=={metadata.version(name)}" for name in sorted(names)]


class _Predictor:
    def __init__(self, model: TopicModel, options: dict[str, Any]):
        self._model, self._options = model, options

    def get_raw_model(self) -> TopicModel:
        return self._model

    def predict(self, frame: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        table = self._model.infer(frame.iloc[:, 0], **self._options)
        columns = {name: table[name] for name in table.column_names}
        columns |= {name: pc.fill_null(table[name], _NO_TOPIC) for name in ("topTopic", "topicId")}
        return pa.table(columns).to_pandas().set_index(frame.index)


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> _Predictor:
    return _Predictor(TopicModel.load(path), model_config or {})
