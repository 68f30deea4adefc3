"""AnchorLDA, which takes the place of pyspark.ml.clustering.LDA."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLWriter
from pyspark.sql import DataFrame

from spark_anchor.api.annotating import name_annotations
from spark_anchor.api.corpus_sketch import CorpusSketch, SketchLike
from spark_anchor.api.fitting import Sweep, fit_topics, sweep_topics
from spark_anchor.api.sketching import merge_sketches, sketch_documents
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.solver import alpha_per_topic
from spark_anchor.ml.model import AnchorLDAModel
from spark_anchor.ml.params import (
    SharedParams,
    declare,
    declare_settings,
    on_spark,
    show_params,
    warn_once,
)
from spark_anchor.ml.persistence import EstimatorReader, EstimatorWriter
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, StoredSketchSettings
from spark_anchor.settings.inference import InferenceSettings, concentration
from spark_anchor.settings.inputs import AnnotatedInputSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


class AnchorLDA(
    Estimator[AnchorLDAModel], SharedParams, DefaultParamsReadable, DefaultParamsWritable
):
    """Fit topics to a column of text, tokens or count Vectors.

    >>> model = AnchorLDA(k=50, inputCol="text").fit(frame)

    Parameters are the command line's options in camelCase, and all those of MLlib's LDA;
    `explainParams()` lists them.
    """

    def __init__(self, **params: "Unpack[keywords.EstimatorParams]"):
        super().__init__()
        self.setParams(**params)

    @on_spark()
    def sweep(self, dataset: DataFrame, k: Iterable[int]) -> Sweep:
        """Score several numbers of topics from one sketch, on held-out documents.

        Args:
            dataset: The documents, in the column that `inputCol` names.
            k: The numbers to try.

        Returns:
            The `scores` of each, with the `recommended_k` and the `reason` for it.
        """
        return sweep_topics(self._corpus(dataset), None, **self._given(FitSettings) | {"k": k})

    @on_spark()
    def sketch(
        self, dataset: DataFrame, like: Any = None, sameVocabulary: bool = False
    ) -> CorpusSketch:
        """Reduce documents to a sketch.

        Args:
            dataset: The documents, in the column that `inputCol` names.
            like: A sketch, a model or a path, whose tokeniser and projection are copied.
            sameVocabulary: Whether to count only its words.

        Returns:
            A sketch to merge, fit or update with.
        """
        documents = self._corpus(dataset)
        options = self._given(StoredSketchSettings)
        return sketch_documents(documents, like=like, same_vocabulary=sameVocabulary, **options)

    @on_spark()
    def fitSketch(self, sketch: SketchLike, dataset: DataFrame | None = None) -> AnchorLDAModel:
        """Fit topics from a sketch.

        Args:
            sketch: The sketch, or its path.
            dataset: Documents to refine on, in place of the sketch's sample.

        Returns:
            The model.
        """
        return self._model(None if dataset is None else self._corpus(dataset), sketch)

    @staticmethod
    @on_spark()
    def mergeSketches(sketches: Iterable[SketchLike], vocabSize: int | None = None) -> CorpusSketch:
        """Add sketches up.

        Args:
            sketches: The sketches, or their paths on any file system that Spark reaches.
            vocabSize: The most words to keep.

        Returns:
            One sketch of all their documents.
        """
        return merge_sketches(sketches, vocab_size=vocabSize)

    @staticmethod
    @on_spark()
    def saveSketch(
        sketch: CorpusSketch, path: str | os.PathLike[str], overwrite: bool = False
    ) -> None:
        """Write a sketch as a folder.

        Args:
            sketch: The sketch.
            path: The folder, on any file system that Spark reaches.
            overwrite: Whether to replace a sketch that is there.
        """
        sketch.save(path, overwrite)

    @staticmethod
    @on_spark()
    def loadSketch(path: str | os.PathLike[str]) -> CorpusSketch:
        """Read a sketch.

        Args:
            path: Its folder, on any file system that Spark reaches.

        Returns:
            The sketch, all in the driver's memory.
        """
        return CorpusSketch.load(path)

    def write(self) -> MLWriter:
        """Return the writer that saves the Params, as a Pipeline does."""
        if not all(isinstance(one, str) for one in self._value("alignTo") or ()):
            raise InputError("alignTo holds a model, which cannot be saved in it. Give its path.")
        if callable(self._value("encoder")):
            raise InputError(
                "The Param encoder holds a function, which cannot be saved. Give a model's name or "
                "folder, or call setEncoder(None) first. The fitted model needs none, and saves."
            )
        return EstimatorWriter(self)

    @classmethod
    def read(cls) -> EstimatorReader:
        """Return the reader that loads a saved estimator."""
        return EstimatorReader(cls)

    @on_spark()
    def _fit(self, dataset: DataFrame) -> AnchorLDAModel:
        return self._model(self._corpus(dataset), None)

    def _model(self, documents: Documents | None, sketch: SketchLike | None) -> AnchorLDAModel:
        k = self._value("k")
        if alpha := self._settings(InferenceSettings).alpha:
            alpha_per_topic(alpha, k)  # a wrong length is refused before the fit
        fixed_alpha = self._fixed_alpha(k)
        options = self._given(FitSettings) | {"k": k, "align_to": self._value("alignTo")}
        columns = self._value("categoryCol"), self._value("embeddingCol")
        if documents is not None:
            documents = name_annotations(documents, *columns)
        elif any(columns):
            raise InputError("A sketch has no tags or embeddings. Use fit, or unset those columns.")
        fitted = fit_topics(documents, sketch=sketch, **options)
        if fixed_alpha is not None:
            fitted = replace(fitted, topics=replace(fitted.topics, alpha=fixed_alpha))
        model = AnchorLDAModel(fitted)._resetUid(self.uid)
        for param in model.params:
            if self.hasParam(param.name) and self.isSet(param.name):
                model._set(**{param.name: self.getOrDefault(param.name)})
        return model

    def _corpus(self, dataset: DataFrame) -> Documents:
        return self._documents(dataset, self._value("vocabulary"))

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


def _models(given: Any) -> list[Any]:
    listed = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in listed]


declare_settings(AnchorLDA, FitSettings)
declare_settings(AnchorLDA, StoredSketchSettings)
declare_settings(AnchorLDA, AnnotatedInputSettings, only=("category_col", "embedding_col"))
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
show_params(AnchorLDA)
