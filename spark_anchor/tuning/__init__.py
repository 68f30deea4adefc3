"""The constants that shape results, each with its reason.

Changing one changes the vocabulary, the topics or the labels, so measure it with `benchmarks/`.
Constants that only bound time or memory, and those of stored formats, stay with their code.
"""
