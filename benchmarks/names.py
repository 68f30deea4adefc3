"""Whether a reader of ten texts of a topic can pick its name from the five nearest topics' names.

python benchmarks/names.py CORPUS.parquet QUIZ.txt [-k 50] [--seeds 3] [--loose] [--answers FILE]

The first run writes the quiz, for a person or a language model. Their answers are a file with lines
such as "12 C". The same command with --answers fits the same models, and scores them.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from spark_anchor import fit_topics

LETTERS = "ABCDE"
TEXTS = 10


class Question(NamedTuple):
    texts: list[str]
    names: list[str]
    answer: str


def make_questions(texts: pd.Series, k: int, seed: int, loose: bool) -> Iterator[Question]:
    """Yield a question for each topic. Its texts are drawn from all that have its label."""
    model = fit_topics(texts, k=k, seed=seed)
    if loose:
        model = replace(model, topics=replace(model.topics, captions={}))
    rng = np.random.default_rng(seed)
    labels = model.label(texts)["topTopic"].fillna(-1).to_numpy(int)
    roots = np.sqrt(model.topic_word)
    nearness = roots @ roots.T  # Bhattacharyya's coefficient
    for topic in rng.permutation(k):
        own = rng.permutation(np.flatnonzero(labels == topic))[:TEXTS]
        offered = rng.permutation(np.argsort(-nearness[topic])[: len(LETTERS)]).tolist()
        if len(own):
            shown = [" ".join(text.split())[:300] for text in texts.iloc[own]]
            names = [model.topic_names[each] for each in offered]
            yield Question(shown, names, LETTERS[offered.index(topic)])


def write_question(number: int, question: Question) -> str:
    lines = [f"Question {number}", *(f"  - {text}" for text in question.texts)]
    lines += [f"  {letter}: {name}" for letter, name in zip(LETTERS, question.names, strict=True)]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("quiz", type=Path)
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--loose", action="store_true", help="name by terms alone, with no phrases")
    parser.add_argument("--answers", type=Path)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    texts = pd.read_parquet(given.corpus, columns=["text"])["text"]
    questions = [
        question
        for seed in range(given.seeds)
        for question in make_questions(texts, given.k, seed, given.loose)
    ]
    quiz = "\n".join(write_question(*pair) for pair in enumerate(questions, 1))
    if given.answers is None:
        given.quiz.write_text(quiz, "utf-8")
        return
    if given.quiz.read_text("utf-8") != quiz:
        raise SystemExit("The quiz was written with other options, or by other code.")
    answers = dict(line.split() for line in given.answers.read_text().splitlines() if line.strip())
    right = sum(answers.get(str(n)) == each.answer for n, each in enumerate(questions, 1))
    print(f"{right} of {len(questions)} names were picked: {right / len(questions):.1%}")


if __name__ == "__main__":
    main()
