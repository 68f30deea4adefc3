"""AnchorLDA, which takes the place of pyspark.ml.clustering.LDA."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLWriter
from pyspark.sql import DataFrame, SparkSession

from spark_anchor.errors import InputError
from spark_anchor.fit.fitting import fit_sketch
from spark_anchor.fit.sketching import sketch_source
from spark_anchor.fit.sweep import Sweep
from spark_anchor.infer.solver import alpha_per_topic
from spark_anchor.ml.model import AnchorLDAModel
from spark_anchor.ml.params import SharedParams, declare, declare_settings, warn_once
from spark_anchor.model.alignment import open_models
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.progress import Stages
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, StoredSketchSettings, topic_counts
from spark_anchor.settings.inference import InferenceSettings, concentration
from spark_anchor.sketches.corpus_sketch import CorpusSketch, open_sketch
from spark_anchor.sketches.merging import merged
from spark_anchor.sketches.stored import write_sketch
from spark_anchor.spark.files import session_files
from spark_anchor.spark.fitting import FrameSource
from spark_anchor.storage.files import Files


class AnchorLDA(
    Estimator[AnchorLDAModel], SharedParams, DefaultParamsReadable, DefaultParamsWritable
):
    """Fit topics to a column of text, tokens or count Vectors.

    >>> model = AnchorLDA(k=50, inputCol="text").fit(frame)

    Parameters are the command line's options in camelCase, and all those of MLlib's LDA;
    `explainParams()` lists them.
    """

    def __init__(self, **params: Any):
        super().__init__()
        self.setParams(**params)

    def sweep(self, dataset: DataFrame, k: Iterable[int]) -> Sweep:
        """Score each value in `k` from one sketch, on held-out documents, and recommend one."""
        sizes = checked("k", topic_counts, k)
        settings = self._settings(FitSettings, k=sizes[-1])
        return self._source(dataset, Stages()).sweep(settings, sizes)

    def sketch(
        self, dataset: DataFrame, like: Any = None, sameVocabulary: bool = False
    ) -> CorpusSketch:
        """Reduce the documents to a sketch. `like` is a sketch, a model, or the path of either."""
        options, stages = self._given(StoredSketchSettings), Stages()
        source = self._source(dataset, stages)
        return sketch_source(source, options, like, sameVocabulary, _files, stages)

    def fitSketch(self, sketch: Any, dataset: DataFrame | None = None) -> AnchorLDAModel:
        """Fit from a sketch or its path. Refine on `dataset`, or else on the sketch's sample."""
        options, stages = self._given(FitSettings), Stages()
        source = None if dataset is None else self._source(dataset, stages)
        return self._model(
            lambda earlier: fit_sketch(sketch, source, options, earlier, _files, stages)
        )

    @staticmethod
    def mergeSketches(sketches: Iterable[Any], vocabSize: int | None = None) -> CorpusSketch:
        """As `merge_sketches`, with paths on any file system that Spark reaches."""
        return merged(sketches, {"vocab_size": vocabSize}, _files)

    @staticmethod
    def saveSketch(
        sketch: CorpusSketch, path: str | os.PathLike[str], overwrite: bool = False
    ) -> None:
        path = os.fspath(path)
        write_sketch(sketch, _files(path), path, overwrite)

    @staticmethod
    def loadSketch(path: str | os.PathLike[str]) -> CorpusSketch:
        return open_sketch(path, _files)._loaded()

    def write(self) -> MLWriter:
        if not all(isinstance(one, str) for one in self._value("alignTo") or ()):
            raise InputError("alignTo holds a model, which cannot be saved in it. Give its path.")
        return super().write()

    def _fit(self, dataset: DataFrame) -> AnchorLDAModel:
        settings = self._settings(FitSettings)
        return self._model(partial(self._source(dataset, Stages()).fit, settings))

    def _model(self, fit: Callable[[list[TopicModel]], TopicModel]) -> AnchorLDAModel:
        k = self._value("k")
        if alpha := self._settings(InferenceSettings).alpha:
            alpha_per_topic(alpha, k)  # a wrong length is refused before the fit
        fixed_alpha = self._fixed_alpha(k)
        topics = fit(open_models(self._value("alignTo"), _files))
        if fixed_alpha is not None:
            topics = replace(topics, alpha=fixed_alpha)
        model = AnchorLDAModel(topics)._resetUid(self.uid)
        for param in model.params:
            if self.hasParam(param.name) and self.isSet(param.name):
                model._set(**{param.name: self.getOrDefault(param.name)})
        return model

    def _source(self, dataset: DataFrame, stages: Stages) -> FrameSource:
        column = self._input_column(dataset.columns)
        return FrameSource(dataset, column, self._value("vocabulary"), stages)

    def _fixed_alpha(self, k: int) -> np.ndarray | None:
        given = self._value("docConcentration")
        if self._value("optimizeDocConcentration"):
            if given:
                warn_once(
                    "docConcentration",
                    "docConcentration has no effect while optimizeDocConcentration is true: "
                    "alpha is learned.",
                )
            return None
        return alpha_per_topic(checked("alpha", concentration, given or 1 / k), k)


def _files(path: str) -> Files:
    return session_files(SparkSession.active())


def _models(given: Any) -> list[Any]:
    listed = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in listed]


declare_settings(AnchorLDA, FitSettings)
declare_settings(AnchorLDA, StoredSketchSettings)
declare(
    AnchorLDA,
    "alignTo",
    "a model, its path, or a list of those, whose topics' numbers, ids and names are kept",
    _models,
)
declare(
    AnchorLDA,
    "vocabulary",
    "the words behind count Vectors' indices, or the only words to count in text",
    TypeConverters.toListString,
)
