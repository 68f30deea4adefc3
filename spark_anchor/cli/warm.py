"""Compile the kernels of a fit and of the default inference into this Python environment.

`python -m spark_anchor.cli.warm`, before the environment is packed or made an image, spares every
executor with the same model of processor that work.
"""

import os
import shutil
import tempfile
import warnings
from itertools import product

import numpy as np

from spark_anchor import TopicWarning, fit_topics
from spark_anchor.runtime.kernel_cache import SHIPPED, own_folder
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.spark.blocks import Layout, add_block, blocks_in, encode

_TOPICS = 10


def _texts() -> list[str]:
    """Enough words for a projection, and documents for a held-out slice, as a real corpus has."""
    words = np.array(["".join(letters) for letters in product("bcdfghjklmnp", repeat=3)])
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(len(words), 0.2), _TOPICS)
    mixtures = random.dirichlet(np.full(_TOPICS, 0.1), 2000)
    return [" ".join(random.choice(words, 50, p=mixture @ topics)) for mixture in mixtures]


def _send_blocks() -> None:
    for dtype in (np.float32, np.float64):
        block = np.eye(2, dtype=dtype)
        layout = Layout(block.shape, block.dtype, len(block))
        for _, _, filled, values in blocks_in(encode("", 0, block, layout)):
            add_block(block, filled, values, layout)


def warm() -> None:
    shutil.rmtree(SHIPPED, ignore_errors=True)  # another build's kernels
    SHIPPED.mkdir(parents=True)
    warnings.simplefilter("ignore", TopicWarning)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        texts = _texts()
        fit_topics(texts, k=_TOPICS).infer(texts)
        for kind in "one", "several":
            many = fit_topics(texts, k=DENSE_TOPICS + 1, refine_passes=2, topics_per_document=kind)
            many.label(texts)
        _send_blocks()
        folder = own_folder()
        for path in folder.iterdir() if folder else ():
            shutil.copyfile(path, SHIPPED / path.name)
    print(f"{len(os.listdir(SHIPPED))} compiled kernels are in {SHIPPED}")


if __name__ == "__main__":
    warm()
