"""Texts on three subjects, with word order, capitals, plurals and names."""

import numpy as np

_WORDS = """rocket orbit launch moon planet satellite shuttle telescope crew mission fuel probe star
gravity capsule booster crater galaxy radar module, loan credit mortgage debt bond inflation market
investor profit tax budget price currency deposit dividend trader asset pension wage merger, goal
team coach league season player referee stadium trophy match defender striker ticket injury pitch
captain fan score penalty final"""
SUBJECTS = [words.split() for words in _WORDS.split(",")]
NAMES = ["NASA", "space station"], ["Bank of England"], ["New York"]


def prose(count=600, seed=0):
    """Text n is on subject n % 3."""
    random, texts = np.random.default_rng(seed), []
    for number in range(count):
        words = [*random.choice(SUBJECTS[number % 3], 8), random.choice(NAMES[number % 3])]
        words = [
            "rockets" if word == "rocket" and random.random() < 0.3 else word for word in words
        ]
        words += [*random.choice(["the", "and", "with", "it", "was", "that"], 5)]
        texts.append("The " + " ".join(random.permutation(words)) + ".")
    return texts
