"""Run the commands of docs/crawl.md in a shell, by spark-submit, on a generated crawl."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_anchor import TopicModel
from tests.manual import ROOT, examples
from tests.planted import Subjects

pytestmark = [pytest.mark.slow, pytest.mark.spark]

SPAM = "casino bonus slots viagra cheap poker jackpot payday betting roulette pills discount"


def write_crawl(folder):
    random = np.random.default_rng(0)
    texts = Subjects(length=80).texts([*range(59), *[0, 1] * 10], 6000)
    texts += [" ".join(random.choice(SPAM.split(), 80)) for _ in range(300)]
    folder.mkdir()
    for part in range(3):
        with pa.output_stream(folder / f"part-{part}.jsonl.zst", compression="zstd") as file:
            for row in range(part, len(texts), 3):
                page = {"text": texts[row], "url": f"https://example.org/{row}"}
                file.write(f"{json.dumps(page)}\n".encode())


def test_the_recipe_gives_a_balanced_sample_without_spam(tmp_path):
    write_crawl(tmp_path / "crawl")
    for name in ("jobs", "conf"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    script = "\n".join(text for kind, text in examples(ROOT / "docs/crawl.md") if kind == "sh")
    done = subprocess.run(
        ["sh", "-e", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]

    assert not any(TopicModel.load(tmp_path / "crawl-model").topic_junk)
    balanced = pd.read_parquet(tmp_path / "balanced")
    assert balanced.topTopic.value_counts().tolist() == [25] * 10  # pages of 80 tokens
    assert balanced.url.is_unique and not balanced.text.str.contains("casino").any()
    chosen = pd.read_json(tmp_path / "chosen.jsonl", lines=True)
    assert chosen.topTopic.value_counts().to_dict() == {4: 50, 1: 30, 0: 20}
