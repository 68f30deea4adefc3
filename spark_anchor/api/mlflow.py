"""Log a model in MLflow, as a pyfunc that `spark_anchor.model.mlflow` loads."""

import tempfile
from importlib import metadata, resources
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.formats.model import write_model
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.base import Options
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.storage.files import ArrowFiles
from spark_anchor.text.segmenters import EXTRAS
from spark_anchor.topics.model import Model

if TYPE_CHECKING:
    from importlib.abc import Traversable

    from mlflow.models.model import ModelInfo
    from mlflow.types.schema import Array, DataType, Object

_LOADER = "spark_anchor.model.mlflow"
# Besides the package itself, which is logged with the model.
_NEEDED = "numba", "numpy", "pandas", "pyarrow", "scipy", "threadpoolctl"
# The segmenters that come apart from their dictionaries.
_CUTTERS = {"zh-Hant": "rjieba", "ja": "fugashi", "ko": "kiwipiepy"}
_MLFLOW_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "double",
    pa.float64(): "double",
    pa.string(): "string",
}


def log_model(predictor: Predictor, name: str, options: Options, logging: Options) -> "ModelInfo":
    """Do the work of `TopicModel.to_mlflow`. `logging` holds the options of MLflow itself."""
    try:
        import mlflow
        from mlflow.types.schema import ColSpec, Schema
    except ImportError:
        raise InputError("This needs MLflow. Run `pip install mlflow`.") from None

    settings = InferenceSettings.from_keywords(options)
    options = {option: getattr(settings, option) for option in options}
    columns = predictor.prepare(settings).find_schema()
    outputs = Schema([ColSpec(_convert_type(column.type), column.name) for column in columns])
    with tempfile.TemporaryDirectory() as folder:
        write_model(predictor.model, ArrowFiles(), f"{folder}/model", overwrite=False)
        code = Path(folder, "spark_anchor")
        _copy_package(resources.files("spark_anchor"), code)
        own = {
            "signature": mlflow.models.ModelSignature(Schema([ColSpec("string")]), outputs),
            "code_paths": [str(code)],
            "pip_requirements": _list_requirements(predictor.model),
            "model_config": options,
        }
        return mlflow.pyfunc.log_model(
            name=name, loader_module=_LOADER, data_path=f"{folder}/model", **own | logging
        )


def _copy_package(source: "Traversable", target: Path) -> None:
    """MLflow takes code only from a folder, and under --py-files the package is in a zip."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_file():
            (target / entry.name).write_bytes(entry.read_bytes())
        elif entry.name != "__pycache__":
            _copy_package(entry, target / entry.name)


def _convert_type(kind: pa.DataType) -> "DataType | Array | Object":
    from mlflow.types.schema import Array, DataType, Object, Property

    if pa.types.is_list(kind):
        return Array(_convert_type(kind.value_type))
    if pa.types.is_struct(kind):
        return Object([Property(field.name, _convert_type(field.type)) for field in kind])
    return DataType[_MLFLOW_TYPES[kind]]


def _list_requirements(model: Model) -> list[str]:
    names = set(_NEEDED)
    for code in model.reader.tokenizer.segmenters:
        names |= {EXTRAS[code].dictionary, _CUTTERS.get(code, EXTRAS[code].dictionary)}
    return [f"{name}=={metadata.version(name)}" for name in sorted(names)]
