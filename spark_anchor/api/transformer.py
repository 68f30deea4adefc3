"""TopicTransformer: a fit and its mixtures, by scikit-learn's conventions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from spark_anchor.api.annotating import EmbeddingsLike
from spark_anchor.api.fitting import fit_topics
from spark_anchor.corpus.documents import DocumentsLike, is_matrix
from spark_anchor.errors import InputError, suggestion
from spark_anchor.infer.columns import lists_as_rows
from spark_anchor.settings.base import Settings
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.signatures import keywords_of, takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

    _BASES: Any = ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
except ImportError:  # `from spark_anchor import *` must still work
    _BASES = ()

_DEFAULTS = {each.name: each.default for each in keywords_of(FitSettings, InferenceSettings)}


class TopicTransformer(*_BASES):  # type: ignore[misc]
    """A scikit-learn transformer from texts, token lists or counts to mixtures of k topics.

    It takes the options of `fit_topics` and of `TopicModel.infer`. Once fitted, it has the
    TopicModel as `model_`.
    """

    @takes(FitSettings, InferenceSettings)
    def __init__(
        self,
        k: int = 10,
        *,
        vocabulary: Iterable[str] | None = None,
        **options: "Unpack[keywords.Transformer]",
    ):
        if not _BASES:
            raise InputError(
                'TopicTransformer needs scikit-learn. Run `pip install "scikit-learn>=1.6"`.'
            )
        for name in options.keys() - _DEFAULTS.keys():
            hint = suggestion(name, _DEFAULTS) or " See help(TopicTransformer)."
            raise InputError(f"There is no option {name!r}.{hint}")
        self.__dict__.update({**_DEFAULTS, **options}, k=k, vocabulary=vocabulary)

    def fit(
        self,
        X: DocumentsLike,
        y: object = None,
        categories: Iterable[object] | None = None,
        embeddings: EmbeddingsLike | None = None,
    ) -> "TopicTransformer":
        """Fit the topics.

        Args:
            X: Texts, token lists or counts. `vocabulary`, or else a table's columns, names counts.
            y: It is not used, also not as categories.
            categories: A tag for some documents, as for `fit_topics`.
            embeddings: A vector for some documents, as for `fit_topics`.

        Returns:
            The transformer itself.
        """
        InferenceSettings.picked_from(vars(self))  # refused now, and not after the fit
        documents = self._check_documents(X, reset=True)
        words = self.vocabulary
        if words is None and hasattr(self, "feature_names_in_"):
            words = list(self.feature_names_in_)
        options = self._pick_options(FitSettings)
        self.model_ = fit_topics(
            documents, words, categories=categories, embeddings=embeddings, **options
        )
        self._n_features_out = self.model_.k
        return self

    def transform(self, X: DocumentsLike) -> np.ndarray:
        """Find the documents' mixtures.

        Args:
            X: Documents of the kind that was fitted.

        Returns:
            Documents x topics. A document with no known word gets the prior's mixture.
        """
        check_is_fitted(self, "model_")
        table = self.model_.infer(self._check_documents(X), **self._pick_options(InferenceSettings))
        if not len(table):
            return np.empty((0, self.model_.k))
        return lists_as_rows(table["topicDistribution"]).astype(np.float64)

    def score(self, X: DocumentsLike, y: object = None) -> float:
        """Score the topics, so that higher is better.

        Args:
            X: Documents that were not fitted.
            y: It is not used.

        Returns:
            Minus the log of `TopicModel.evaluate`'s perplexity.
        """
        check_is_fitted(self, "model_")
        return -float(np.log(self.model_.evaluate(self._check_documents(X)).perplexity))

    @property
    def components_(self) -> np.ndarray:
        """p(word | topic), k x words."""
        return self.model_.topic_word

    def _pick_options(self, group: type[Settings]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in group.names()}

    def _check_documents(self, X: Any, reset: bool = False) -> Any:
        if not _are_words(X):
            fewest = 2 if reset else 1
            X = validate_data(self, X, accept_sparse="csr", reset=reset, ensure_min_features=fewest)
            check_non_negative(X, type(self).__name__)
            return X
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        if getattr(X, "ndim", 1) != 2:
            return X
        if X.shape[1] != 1:
            raise InputError(
                f"The input has {X.shape[1]} columns, and text in them. Pass the one that holds "
                "the documents. In a ColumnTransformer, name only that one."
            )
        return np.asarray(X)[:, 0]  # as a ColumnTransformer gives a list of one column

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.string = inputs.positive_only = True
        inputs.categorical = True  # the nearest tag to "whole numbers only"
        return tags


def _are_words(X: DocumentsLike) -> bool:
    """Say whether documents are words and not counts. A list of lists may be either."""
    if is_matrix(X):
        return False
    if hasattr(X, "__array__") and not hasattr(X, "type"):  # but not Arrow's
        X = np.asarray(X)
        if X.dtype.kind not in "OUT":
            return False
        X = X.ravel()
    elif not isinstance(X, list | tuple):
        return True
    cells = (cell for row in X for cell in (row if np.iterable(row) else [row]))
    return not len(X) or any(isinstance(cell, str) for cell in cells)
