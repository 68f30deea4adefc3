"""Run an encoder where the documents are: in this process, or on the executors."""

import os
from collections.abc import Sequence
from functools import cache
from threading import Lock

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.teaching import Encode, Encoder
from spark_anchor.train.teaching.embeddings import EMBEDDING, stack_embeddings

_ENCODED = pa.schema({"place": pa.int64(), "embedding": EMBEDDING})
_MOST_ROUNDS = 10  # Each is reported, and on Spark is a job.
_FEWEST_TEXTS_PER_SLOT = 1000
_BATCH_TEXTS = 64
_ONE_AT_A_TIME = Lock()  # An encoder has threads of its own, and need not be safe for ours.


def check_encoder(engine: Dataset, encoder: Encoder) -> None:
    """Encode a few words, so that a missing package or model is found before any work."""
    _encode_round(engine, encoder, ["one test", "another test"])


def encode_texts(engine: Dataset, encoder: Encoder, texts: Sequence[str], what: str) -> np.ndarray:
    """Return the embedding of each text, and report the progress in these texts, or `what`."""
    step = max(-(-len(texts) // _MOST_ROUNDS), _FEWEST_TEXTS_PER_SLOT * engine.slots)
    parts = []
    for some in chunks(len(texts), step):
        parts.append(_encode_round(engine, encoder, texts[some]))
        log.info(f"  {some.stop:,} of {len(texts):,} {what} encoded")
    return np.vstack(parts)


def _encode_round(engine: Dataset, encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    # The encoder travels in the task, which unlike a broadcast may hold a lambda.
    def encode_partition(batches: Batches, _: None) -> Batches:
        for batch in filter(len, batches):
            rows = _call_encoder(encoder, batch["text"].to_pylist())
            bounds = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
            lists = pa.ListArray.from_arrays(bounds, rows.ravel())
            yield pa.record_batch([batch["place"], lists], schema=_ENCODED)

    table = pa.table({"place": np.arange(len(texts)), "text": pa.array(texts, pa.string())})
    encoded = engine.upload(table).spread().map(encode_partition, _ENCODED).collect()
    return stack_embeddings(encoded.sort_by("place")["embedding"].combine_chunks())


def _call_encoder(encoder: Encoder, texts: list[str]) -> np.ndarray:
    with _ONE_AT_A_TIME:
        result = (load_encoder(encoder) if isinstance(encoder, str) else encoder)(texts)
    try:
        rows = np.ascontiguousarray(result, np.float32)
    except (TypeError, ValueError):
        rows = np.empty(0, np.float32)
    if rows.ndim != 2 or len(rows) != len(texts) or rows.size == 0:
        raise InputError(
            f"The encoder was given {len(texts):,} texts, and returned a {type(result).__name__} "
            "that has no row of numbers for each. It must return an array of texts x dimensions."
        )
    return rows


@cache
def load_encoder(name: str) -> Encode:
    """Load a model once in each process. sentence-transformers puts it on a GPU if there is one."""
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as fault:
        raise InputError(
            f"--encoder needs sentence-transformers ({fault}). Run `pip install "
            "'spark-anchor[encoder]'`, on a cluster for the executors' Python."
        ) from None
    disable_progress_bar()
    try:
        model = SentenceTransformer(os.path.expanduser(name))
    except Exception as fault:  # The hub's client and each kind of model have their own errors.
        cause = str(fault).strip().partition("\n")[0][:200]
        raise InputError(
            f"--encoder {name!r} cannot be loaded ({cause}). Give the name of a "
            "sentence-transformers model, such as all-MiniLM-L6-v2, or a folder that holds one "
            "and that every executor can read."
        ) from None
    return lambda texts: model.encode(texts, batch_size=_BATCH_TEXTS, show_progress_bar=False)
