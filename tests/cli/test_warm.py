import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import spark_anchor
from spark_anchor.cli.rehearsal import _make_texts, rehearse
from spark_anchor.runtime.kernel_list import read_variants

PACKAGE = Path(spark_anchor.__file__).parent
# The usual work needs few of these, so the others are compiled at their first use.
OPTIONAL = (
    *("infer.assign.", "infer.map.", "infer.sample.", "infer.logarithm."),
    "infer.likelihood._add_cells",
)
WARM = """
import pathlib, sys
from spark_anchor.runtime import kernel_cache
kernel_cache.SHIPPED = pathlib.Path(sys.argv.pop(1))
from spark_anchor.cli import main, warm
if len(sys.argv) == 1:
    warm.warm()
else:
    sys.exit(main.main())
"""


@pytest.mark.parametrize("many", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_list_has_every_variant_that_the_work_needs(many):
    missing = set(rehearse(with_many_topics=many)) - set(read_variants())
    assert not missing, "run `make generated`"


def test_the_rehearsal_reaches_every_kernel_that_is_not_optional():
    listed = {variant.kernel for variant in read_variants()}
    missing = []
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for name in re.findall(r"^@(?:vector_)?kernel\ndef (\w+)", path.read_text(), re.M):
            if not f"{module}.{name}".startswith(OPTIONAL):
                kernel = getattr(importlib.import_module(f"spark_anchor.{module}"), name)
                missing += [] if kernel in listed else [f"{module}.{name}"]
    assert not missing, "have cli/rehearsal.py call these, and run `make generated`"


def test_labelling_a_text_file_imports_neither_pandas_nor_the_compiler(tmp_path):
    texts = [f"apple pear plum {word}" for word in ("fig", "lime", "kiwi")] * 5
    words = sorted({word for text in texts for word in text.split()})
    topics = [[0.5, 0.1, 0.1, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]]
    spark_anchor.TopicModel.from_topics(topics, words).save(str(tmp_path / "model"))
    (tmp_path / "in.csv").write_text("\n".join(["text", *texts]))
    code = "import sys; from spark_anchor.cli.main import main; print(main(), *sys.modules)"
    command = [sys.executable, "-c", code, "label", str(tmp_path / "model")]
    command += [str(tmp_path / "in.csv"), "--output", str(tmp_path / "out.csv"), "--overwrite"]
    for _ in range(2):
        run = subprocess.run(command, capture_output=True, text=True, check=True)
        if "Compiling" not in run.stderr:
            break
    status, *modules = run.stdout.splitlines()[-1].split()
    assert status == "0"
    assert not {"pandas", "numba.np.linalg", "scipy.special", "chardet"} & set(modules)


@pytest.mark.slow
def test_a_warmed_environment_compiles_nothing_on_any_processor(tmp_path):
    def run(*arguments, **variables):
        command = [sys.executable, "-c", WARM, str(tmp_path / "shipped"), *map(str, arguments)]
        variables = os.environ | variables | {"NUMBA_CACHE_DIR": str(tmp_path / "own")}
        subprocess.run(command, env=variables, check=True)

    run()
    texts = tmp_path / "in.csv"
    texts.write_text("\n".join(["text", *(f'"{text}"' for text in _make_texts(500, seed=2))]))
    model = tmp_path / "model"
    for avx in "1", "0":
        run("fit", texts, "-k", 16, "--output", model, "--overwrite", NUMBA_ENABLE_AVX=avx)
        for command in "label", "transform":
            output = tmp_path / f"{command}{avx}.csv"
            run(command, model, texts, "--output", output, NUMBA_ENABLE_AVX=avx)
    assert not list(tmp_path.glob("own/*/*"))
