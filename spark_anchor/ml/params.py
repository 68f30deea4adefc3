"""The Params of the estimator and the model: our settings in camelCase, and all of MLlib LDA's."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.sql import DataFrame, SparkSession

from spark_anchor.corpus.documents import Documents, as_documents
from spark_anchor.errors import InputError, TopicWarning, respelled, suggestion
from spark_anchor.settings.base import Settings, checked
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.signatures import Keyword, show_keywords
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.files import session_files
from spark_anchor.storage.files import reaching

Group = TypeVar("Group", bound=Settings)
Owner = TypeVar("Owner", bound="SharedParams")

# Name: MLlib's default, and what to use here in its place.
_IGNORED: dict[str, tuple[Any, str]] = {
    "maxIter": (20, "refinePasses sets the number of passes"),
    "optimizer": ("online", "method chooses the algorithm"),
    "learningOffset": (1024.0, "there is no learning rate"),
    "learningDecay": (0.51, "there is no learning rate"),
    "subsamplingRate": (0.05, "every document is used"),
    "topicConcentration": (None, "the topics' smoothing is learned"),
    "checkpointInterval": (10, "no checkpoint is needed"),
    "keepLastCheckpoint": (True, "no checkpoint is needed"),
}
_RENAMED = {"text_col": "inputCol"}
_warned: set[str] = set()


def warn_once(name: str, message: str) -> None:
    if name not in _warned:
        _warned.add(name)
        warnings.warn(message, TopicWarning, stacklevel=3)


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join("DF" if word == "df" else word.title() for word in rest)


@contextmanager
def on_spark() -> Iterator[None]:
    """Paths are those that the session reaches, and errors name Params."""
    try:
        with reaching(lambda path: session_files(SparkSession.active())):
            yield
    except InputError as error:
        error.args = (respelled(str(error), lambda name: f"`{_RENAMED.get(name) or camel(name)}`"),)
        raise


def declare(
    owner: type, name: str, doc: str, convert: Callable[[Any], Any], default: Any = None
) -> None:
    """Give `owner` a Param with its getter and setter. A getter gives None where none is set."""
    setattr(owner, name, Param(Params._dummy(), name, doc, convert))
    owner._defaults = {**getattr(owner, "_defaults", {}), name: default}  # type: ignore[attr-defined]

    def getter(self: "SharedParams") -> Any:
        return self._value(name)

    def setter(self: "SharedParams", value: Any) -> "SharedParams":
        return self.setParams(**{name: value})

    for prefix, method in (("get", getter), ("set", setter)):
        method.__name__ = prefix + name[0].upper() + name[1:]
        method.__doc__ = doc
        setattr(owner, method.__name__, method)


def declare_settings(owner: type, group: type[Settings], only: tuple[str, ...] = ()) -> None:
    for field in fields(group):
        if (only and field.name not in only) or hasattr(owner, camel(field.name)):
            continue

        def convert(
            value: Any, name: str = field.name, check: Any = field.metadata["check"]
        ) -> Any:
            return None if value is None else _as_saved(checked(name, check, value))

        declare(owner, camel(field.name), field.metadata["help"], convert, field.default)


def _as_saved(value: Any) -> Any:
    """Give a value the form that it has after saving. A string keeps its class."""
    if callable(value):  # An encoder may be a function, and the estimator then refuses to be saved.
        return value
    if isinstance(value, tuple | list):
        return [_as_saved(item) for item in value]
    return value if isinstance(value, str) else json.loads(json.dumps(value))


def show_params(owner: Any) -> None:
    """List the Params in `help()` as the keywords of the constructor."""
    found = owner._defaults.items()
    show_keywords(owner.__init__, (Keyword(n, value, getattr(owner, n).doc) for n, value in found))


class SharedParams(Params):
    _defaults: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(**{n: value for n, value in self._defaults.items() if value is not None})

    @on_spark()
    def setParams(self: Owner, **values: Any) -> Owner:
        """Set several Params.

        Args:
            **values: Their values by name. None restores one's default.

        Returns:
            This object.
        """
        names = {param.name.lower(): param.name for param in self.params}
        for given, value in values.items():
            name = names.get(given.lower())  # minDF as Spark spells it, or minDf
            if name is None:
                hint = suggestion(camel(given), names.values()) or " See explainParams()."
                raise InputError(f"{type(self).__name__} has no parameter {given!r}.{hint}")
            if value is None:
                self.clear(self.getParam(name))
                continue
            self._set(**{name: value})
            if name in _IGNORED:
                warn_once(name, f"{name} has no effect in AnchorLDA: {_IGNORED[name][1]}.")
        return self

    def _value(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _settings(self, group: type[Group], **overrides: Any) -> Group:
        by_camel = {camel(name): name for name in group.names()}
        values = {name: self._value(param) for param, name in by_camel.items()}
        return group.from_keywords(values | {by_camel.get(n, n): v for n, v in overrides.items()})

    def _given(self, group: type[Settings]) -> dict[str, Any]:
        """The group's options that were set, as opposed to their defaults."""
        return {name: self._value(camel(name)) for name in group.names() if self.isSet(camel(name))}

    def _documents(self, dataset: DataFrame, vocabulary: list[str] | None = None) -> Documents:
        if not isinstance(dataset, DataFrame):
            raise InputError(
                f"A Spark DataFrame is needed, not {type(dataset)}. With no Spark, call "
                "fit_topics(frame['text'], k=...), "
                "and the methods of the TopicModel that it returns."
            )
        rows = SparkDataset(dataset)
        name = self._input_column(dataset.columns)
        (column, *inside), _ = rows.find(name, "inputCol")
        if inside:
            raise InputError(f"inputCol names {name!r}, which is inside a struct. Select it first.")
        return as_documents(Documents(rows, column), vocabulary)

    def _input_column(self, columns: list[str]) -> str:
        if self.isSet("inputCol"):
            return self._value("inputCol")
        features = self._value("featuresCol")
        unset = not self.isSet("featuresCol") and features not in columns
        return "text" if unset and "text" in columns else features


_text = TypeConverters.toString
declare(SharedParams, "inputCol", "the documents: string, array<string> or count Vector", _text)
declare(SharedParams, "featuresCol", "MLlib's name for inputCol", _text, "features")
declare(SharedParams, "topicDistributionCol", "column of the mixtures", _text, "topicDistribution")
declare(SharedParams, "outputPrefix", "put before the name of each added column", _text, "")
declare(
    SharedParams,
    "docConcentration",
    "MLlib's alpha; the model keeps it if optimizeDocConcentration is false",
    TypeConverters.toListFloat,
)
declare(SharedParams, "optimizeDocConcentration", "learn alpha", TypeConverters.toBoolean, True)
for _name, (_default, _instead) in _IGNORED.items():
    _doc = f"MLlib's; accepted and ignored, since {_instead}"
    declare(SharedParams, _name, _doc, TypeConverters.identity, _default)
declare_settings(SharedParams, FitSettings, only=("k",))
declare_settings(SharedParams, InferenceSettings)
