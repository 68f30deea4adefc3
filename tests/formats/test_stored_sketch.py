import hashlib
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from spark_anchor import CorpusSketch, InputError, fit_topics, merge_sketches, sketch_documents
from spark_anchor.corpus.hashing import draw_bits, hash_documents, hash_words, make_uniform
from spark_anchor.sketch import mergeable
from spark_anchor.sketch.projection import Projection
from tests.planted import dense_projection, plant
from tests.sketch.test_merging import assert_same_sketch, part

FORMAT_1 = Path(__file__).parent / "sketch-format-1"
PETS, MONEY = ["cat", "dog", "café", "fur", "Straße"], ["tax", "budget", "bank", "debt", "loan"]
FORMAT_1_TEXTS = [
    " ".join(["The", *(words[(n * step) % 5] for step in (0, 1, 2, 2, 3)), *words[: n // 5]])
    for words in (PETS, MONEY)
    for n in range(30)
]


def test_a_round_trip_in_many_parts_is_exact_and_needs_the_folder_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(mergeable, "BLOCK_BYTES", 50_000)
    sketch, path = part(0, 400, sample_memory=0.02), tmp_path / "é sketch"
    part(0, 1500).save(path)
    with pytest.raises(InputError, match="already exists"):
        sketch.save(path)
    sketch.save(path, overwrite=True)
    assert len(list(path.glob("products/*"))) > 2
    loaded = CorpusSketch.load(path.as_uri())
    shutil.rmtree(path)
    assert_same_sketch(loaded, sketch)
    assert np.array_equal(loaded.body.products, sketch.body.products)
    assert loaded.settings == sketch.settings


def test_a_merge_of_stored_sketches_holds_little_more_than_its_result(tmp_path, monkeypatch):
    monkeypatch.setattr(mergeable, "BLOCK_BYTES", 200_000)
    corpus = plant(size=8000, documents=120)
    for n in range(3):
        sketch_documents(corpus.counts[n::3], corpus.words, dimensions=256).save(tmp_path / str(n))
    tracemalloc.start()
    merged = merge_sketches(sorted(tmp_path.iterdir()))
    merged.save(tmp_path / "merged")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * merged.body.products.nbytes


def test_a_damaged_or_newer_sketch_is_explained(tmp_path):
    part(0, 100).save(tmp_path)
    manifest = json.loads((tmp_path / "sketch.json").read_text())
    (tmp_path / "products" / "part-00000.parquet").write_bytes(b"half")
    for change, message in [
        ({}, "part-00000.parquet is damaged"),
        ({"weighting": None}, "sketch.json is damaged"),
        ({"format_version": 99}, "Upgrade"),
    ]:
        (tmp_path / "sketch.json").write_text(json.dumps(manifest | change))
        with pytest.raises(InputError, match=message):
            merge_sketches([tmp_path, part(100, 200)])


def test_a_sketch_of_format_1_fits_and_merges_with_new_ones():
    old = CorpusSketch.load(FORMAT_1)
    assert_same_sketch(sketch_documents(FORMAT_1_TEXTS, like=FORMAT_1), old)
    with pytest.raises(InputError, match="counted twice"):
        merge_sketches([old, sketch_documents(FORMAT_1_TEXTS, like=old)])
    new = sketch_documents(["cat dog kitten fur", "bank loan mortgage"], like=old)
    model = fit_topics(sketch=merge_sketches([FORMAT_1, new]), k=2, max_df=1.0)
    first, second, third = model.infer(["CAT kitten", "Café", "mortgage"])["topTopic"].to_pylist()
    assert first == second == 1 - third


def test_the_hashes_that_stored_sketches_depend_on_never_change():
    keys = hash_words(["cat", "été"], -7)
    assert keys.tolist() == [2113764351857303287, 14333465117258020424]
    bits = draw_bits(keys[:1], np.arange(2))
    assert bits.tolist() == [3350431489022824283, 7706081198538123179]
    assert make_uniform(bits).tolist() == [0.18162725495811938, 0.41774749884023665]
    counts = sp.csr_matrix(np.array([[3, 1]], np.float32))
    assert hash_documents(counts, keys).tolist() == [5870043490569323292]


@pytest.mark.parametrize(
    ("kind", "digest"),
    [
        ("striped", "469ba8b5bb769bee"),
        ("fixed", "0f84a48ca9dacc8e"),
        ("sparse", "998cac3c94277717"),
        ("gaussian", "7a91bc3fa6613f3f"),
    ],
)
def test_the_projections_of_stored_sketches_never_change(kind, digest):
    matrix = dense_projection(Projection(kind, 50, 0.13), hash_words(["cat", "été", "首都"], 0))
    rounded = np.rint(1000 * matrix).astype("<i8")
    assert hashlib.sha256(rounded.tobytes()).hexdigest()[:16] == digest


def test_a_sketch_of_format_2_opens_whole_and_knows_its_rows():
    old = CorpusSketch.load(FORMAT_1.with_name("sketch-format-2"))
    new = sketch_documents(FORMAT_1_TEXTS, dimensions=16)
    assert_same_sketch(old, new)
    with pytest.raises(InputError, match="already seen"):
        fit_topics(FORMAT_1_TEXTS, k=2).update(sketch=old)
