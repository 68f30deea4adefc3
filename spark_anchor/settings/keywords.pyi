"""The keywords of public functions, for editors. `make generated` writes this file."""

from typing import Any, TypedDict

class Merge(TypedDict, total=False):
    vocab_size: Any
    """keep at most this many words, those in the most documents (default: 250,000, or as many as
    the largest of the sketches has)"""

class Compare(TypedDict, total=False):
    covariates: Any
    """columns of numbers or dates whose change per unit or year is wanted (default: none) (default:
    ())"""
    time_format: Any
    """day-first, month-first, year-first, excel-days, or a strptime pattern such as %d.%m.%Y
    (default: detected)"""
    time_unit: Any
    """one of day, week, month, quarter, year, decade, century (default: the finest that has enough
    documents)"""

class CompareParams(TypedDict, total=False):
    covariates: Any
    """columns of numbers or dates whose change per unit or year is wanted (default: none) (default:
    ())"""
    timeFormat: Any
    """day-first, month-first, year-first, excel-days, or a strptime pattern such as %d.%m.%Y
    (default: detected)"""
    timeUnit: Any
    """one of day, week, month, quarter, year, decade, century (default: the finest that has enough
    documents)"""

class Rank(TypedDict, total=False):
    rank: Any
    """[probability|relevance|frex] relevance and frex favour words that are special to the topic
    (default: 'probability')"""
    weight: Any
    """weight of probability against specialness (default: 0.6 for relevance, 0.5 for frex)"""
    language: Any
    """show only this language's words, if an encoder taught the model several languages"""

class Sample(TypedDict, total=False):
    min_confidence: Any
    """a row of less confidence gets no label; 0 labels all that can be (default: 0.25)"""
    unit: Any
    """[rows|tokens] what the size and the shares count (default: 'rows')"""
    keep_copies: Any
    """take copies and near-copies like other rows, not one of each group (default: False)"""
    seed: Any
    """seed of every random choice (default: 0)"""

class SampleParams(TypedDict, total=False):
    minConfidence: Any
    """a row of less confidence gets no label; 0 labels all that can be (default: 0.25)"""
    unit: Any
    """[rows|tokens] what the size and the shares count (default: 'rows')"""
    keepCopies: Any
    """take copies and near-copies like other rows, not one of each group (default: False)"""
    seed: Any
    """seed of every random choice (default: 0)"""

class Report(TypedDict, total=False):
    time_format: Any
    """day-first, month-first, year-first, excel-days, or a strptime pattern such as %d.%m.%Y
    (default: detected)"""
    time_unit: Any
    """one of day, week, month, quarter, year, decade, century (default: the finest that has enough
    documents)"""
    baseline: Any
    """the group that the others are compared with (default: the first in sort order)"""
    stability: Any
    """refit five resamples of the input, to show which topics recur (default: False)"""
    title: Any
    """heading of the page (default: 'Topics')"""

class ReportParams(TypedDict, total=False):
    timeCol: Any
    """column of dates or years, to show the topics over time"""
    timeFormat: Any
    """day-first, month-first, year-first, excel-days, or a strptime pattern such as %d.%m.%Y
    (default: detected)"""
    timeUnit: Any
    """one of day, week, month, quarter, year, decade, century (default: the finest that has enough
    documents)"""
    groupCol: Any
    """column of labels, to show the topics by group"""
    baseline: Any
    """the group that the others are compared with (default: the first in sort order)"""
    clusterCol: Any
    """column of the source, such as an author, whose documents the intervals take as related"""
    stability: Any
    """refit five resamples of the input, to show which topics recur (default: False)"""
    title: Any
    """heading of the page (default: 'Topics')"""

class Inference(TypedDict, total=False):
    inference: Any
    """[mean|map|assign|sample] what to compute for each document: its average mixture, its most
    probable mixture, the most probable topic of each word, or posterior draws (default: 'mean')"""
    solver: Any
    """for mean: correlated; for map: eg, cccp, greedy or enumerate; for assign: exact or local; for
    sample: walk or gibbs; auto picks from alpha and the number of topics (default: 'auto')"""
    alpha: Any
    """Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)"""
    epsilon: Any
    """for map: the least share of any topic (default: 1e-06)"""
    max_topics: Any
    """for map and assign: use at most this many topics in a document (default: no limit)"""
    top_shares: Any
    """in place of topicDistribution, write only each document's N largest shares, as topTopics and
    topShares (default: all shares)"""
    samples: Any
    """for sample: draws for each document (default: 20)"""
    budget: Any
    """for map, assign and sample: millions of steps of work on one document, after which the best
    answer so far is returned (default: 500.0)"""
    seed: Any
    """seed of every random choice (default: 0)"""

class InferenceParams(TypedDict, total=False):
    inference: Any
    """[mean|map|assign|sample] what to compute for each document: its average mixture, its most
    probable mixture, the most probable topic of each word, or posterior draws (default: 'mean')"""
    solver: Any
    """for mean: correlated; for map: eg, cccp, greedy or enumerate; for assign: exact or local; for
    sample: walk or gibbs; auto picks from alpha and the number of topics (default: 'auto')"""
    alpha: Any
    """Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)"""
    epsilon: Any
    """for map: the least share of any topic (default: 1e-06)"""
    maxTopics: Any
    """for map and assign: use at most this many topics in a document (default: no limit)"""
    topShares: Any
    """in place of topicDistribution, write only each document's N largest shares, as topTopics and
    topShares (default: all shares)"""
    samples: Any
    """for sample: draws for each document (default: 20)"""
    budget: Any
    """for map, assign and sample: millions of steps of work on one document, after which the best
    answer so far is returned (default: 500.0)"""
    seed: Any
    """seed of every random choice (default: 0)"""

class Input(TypedDict, total=False):
    format: Any
    """one of parquet, orc, table, csv, tsv, jsonl, json, xlsx, lines, files, mallet, uci, ldac, mm,
    libsvm, pubmed, wos, ris, bibtex, mbox, eml, arrow, wet, slack, subtitles, cues, stata, xls,
    html, or any Spark data source (default: detected)"""
    text_col: Any
    """column of text, token lists or count vectors; give a list to join columns (default:
    detected)"""
    id_col: Any
    """column that identifies a row (default: the one named id, which is added if missing)"""
    where: Any
    """read only the rows that meet this condition"""
    vocabulary: Any
    """the words that a bag-of-words input numbers, one a line"""
    encoding: Any
    """encoding of text files (default: detected)"""
    delimiter: Any
    """what separates the cells of a CSV file: one character, or tab (default: detected)"""
    header: Any
    """[yes|no|N] whether a CSV file or a sheet has a header, or the number of its row from 1
    (default: detected)"""
    sheet: Any
    """sheet of a workbook, by name or by number from 1"""
    rejects: Any
    """set malformed records aside in this JSON Lines file (default: stop at the first)"""

class Sketch(TypedDict, total=False):
    language: Any
    """language of the text, such as de or german, or none; give a list for several (default:
    detected)"""
    stop_words: Any
    """[LANG|FILE|none] more words to leave out, from a file or a Python list; a language or none
    replaces the usual list (default: that of the text's language, and none for tokens and
    counts)"""
    drop_words: Any
    """[WORDS|FILE.txt] words or phrases to leave out in all their forms, with commas between
    (default: none) (default: ())"""
    keep_words: Any
    """[WORDS|FILE.txt] words to keep as they are, whatever their symbols, the stop list and the
    filters say, with commas between (default: none) (default: ())"""
    phrases: Any
    """[none|PHRASES|FILE.txt] phrases of your own, with commas between; none learns no others
    (default: learned from text) (default: ('auto',))"""
    lemmas: Any
    """[on|off] count a word's forms in text as one term (default: on) (default: True)"""
    near_duplicates: Any
    """[once|keep] count near-copies of a text once and leave out repeated footers, or keep both
    (default: 'once')"""
    min_df: Any
    """keep words in at least this many documents, or this share if written with a point (default:
    5, or 3 with an encoder, or fewer in a small corpus)"""
    max_df: Any
    """keep words in at most this many documents, or this share if written with a point (default:
    0.4, except for words that tell topics apart)"""
    vocab_size: Any
    """keep at most this many words, those in the most documents (default: 100,000)"""
    method: Any
    """[rectified|plain] plain is the published anchor method, kept as a reference (default:
    'rectified')"""
    projection: Any
    """[striped|fixed|sparse|gaussian|none] the random projection (default: striped, or none if
    there are fewer words than dimensions)"""
    dimensions: Any
    """columns of the sketch (default: 1,024, or with no passes 4k if that is more)"""
    density: Any
    """share of the projection that is not zero (default: 0.01)"""
    keep_duplicates: Any
    """count every copy of a repeated document, as plain always does (default: False)"""
    task_memory: Any
    """most that a sketching task's accumulator may take; a larger sketch takes more passes
    (default: 550)"""
    seed: Any
    """seed of every random choice (default: 0)"""
    sample_memory: Any
    """most that the sample of documents in a sketch may take, at 8 bytes for each distinct word of
    a document (default: 100.0)"""

class Sweep(TypedDict, total=False):
    language: Any
    """language of the text, such as de or german, or none; give a list for several (default:
    detected)"""
    stop_words: Any
    """[LANG|FILE|none] more words to leave out, from a file or a Python list; a language or none
    replaces the usual list (default: that of the text's language, and none for tokens and
    counts)"""
    drop_words: Any
    """[WORDS|FILE.txt] words or phrases to leave out in all their forms, with commas between
    (default: none) (default: ())"""
    keep_words: Any
    """[WORDS|FILE.txt] words to keep as they are, whatever their symbols, the stop list and the
    filters say, with commas between (default: none) (default: ())"""
    phrases: Any
    """[none|PHRASES|FILE.txt] phrases of your own, with commas between; none learns no others
    (default: learned from text) (default: ('auto',))"""
    lemmas: Any
    """[on|off] count a word's forms in text as one term (default: on) (default: True)"""
    near_duplicates: Any
    """[once|keep] count near-copies of a text once and leave out repeated footers, or keep both
    (default: 'once')"""
    min_df: Any
    """keep words in at least this many documents, or this share if written with a point (default:
    5, or 3 with an encoder, or fewer in a small corpus)"""
    max_df: Any
    """keep words in at most this many documents, or this share if written with a point (default:
    0.4, except for words that tell topics apart)"""
    vocab_size: Any
    """keep at most this many words, those in the most documents (default: 100,000)"""
    method: Any
    """[rectified|plain] plain is the published anchor method, kept as a reference (default:
    'rectified')"""
    projection: Any
    """[striped|fixed|sparse|gaussian|none] the random projection (default: striped, or none if
    there are fewer words than dimensions)"""
    dimensions: Any
    """columns of the sketch (default: 1,024, or with no passes 4k if that is more)"""
    density: Any
    """share of the projection that is not zero (default: 0.01)"""
    keep_duplicates: Any
    """count every copy of a repeated document, as plain always does (default: False)"""
    task_memory: Any
    """most that a sketching task's accumulator may take; a larger sketch takes more passes
    (default: 550)"""
    seed: Any
    """seed of every random choice (default: 0)"""
    refine_passes: Any
    """[auto|N] passes over the counts after the sketch (default: auto, until a held-out slice stops
    improving; 0 for plain)"""
    topics_per_document: Any
    """[auto|one|several] whether a document is about one thing (default: auto, which gives short
    documents one topic unless mixtures predict them clearly better)"""
    min_anchor_df: Any
    """an anchor must occur in this many documents (default: 0.3% of them, within 10 to 150)"""
    clean_up: Any
    """choose each anchor a second time, given all the others (default: False)"""
    seed_words: Any
    """topics to look for, one a line, as `name: word word ...`"""
    runs: Any
    """fit with so many seeds, and keep the topics that the fits agree on; 10 gives much the same
    topics for any seed (default: 1)"""

class ModelParams(TypedDict, total=False):
    inputCol: Any
    """the documents: string, array<string> or count Vector"""
    featuresCol: Any
    """MLlib's name for inputCol (default: 'features')"""
    topicDistributionCol: Any
    """column of the mixtures (default: 'topicDistribution')"""
    outputPrefix: Any
    """put before the name of each added column (default: '')"""
    docConcentration: Any
    """MLlib's alpha; the model keeps it if optimizeDocConcentration is false"""
    optimizeDocConcentration: Any
    """learn alpha (default: True)"""
    maxIter: Any
    """MLlib's; accepted and ignored, since refinePasses sets the number of passes (default: 20)"""
    optimizer: Any
    """MLlib's; accepted and ignored, since method chooses the algorithm (default: 'online')"""
    learningOffset: Any
    """MLlib's; accepted and ignored, since there is no learning rate (default: 1024.0)"""
    learningDecay: Any
    """MLlib's; accepted and ignored, since there is no learning rate (default: 0.51)"""
    subsamplingRate: Any
    """MLlib's; accepted and ignored, since every document is used (default: 0.05)"""
    topicConcentration: Any
    """MLlib's; accepted and ignored, since the topics' smoothing is learned"""
    checkpointInterval: Any
    """MLlib's; accepted and ignored, since no checkpoint is needed (default: 10)"""
    keepLastCheckpoint: Any
    """MLlib's; accepted and ignored, since no checkpoint is needed (default: True)"""
    k: Any
    """number of topics (default: 10)"""
    inference: Any
    """what to compute for each document: its average mixture, its most probable mixture, the most
    probable topic of each word, or posterior draws (default: 'mean')"""
    solver: Any
    """for mean: correlated; for map: eg, cccp, greedy or enumerate; for assign: exact or local; for
    sample: walk or gibbs; auto picks from alpha and the number of topics (default: 'auto')"""
    alpha: Any
    """Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)"""
    epsilon: Any
    """for map: the least share of any topic (default: 1e-06)"""
    maxTopics: Any
    """for map and assign: use at most this many topics in a document (default: no limit)"""
    topShares: Any
    """in place of topicDistribution, write only each document's N largest shares, as topTopics and
    topShares (default: all shares)"""
    samples: Any
    """for sample: draws for each document (default: 20)"""
    budget: Any
    """for map, assign and sample: millions of steps of work on one document, after which the best
    answer so far is returned (default: 500.0)"""
    seed: Any
    """seed of every random choice (default: 0)"""

class Fit(Sweep, total=False):
    encoder: Any
    """a sentence-transformers model, by name or folder, which teaches what the words mean; the
    model that results does not need it"""
    encoder_rows: Any
    """[auto|N] documents that the encoder reads (default: 20,000, or fewer if they are long)"""

class Transformer(Fit, total=False):
    inference: Any
    """[mean|map|assign|sample] what to compute for each document: its average mixture, its most
    probable mixture, the most probable topic of each word, or posterior draws (default: 'mean')"""
    solver: Any
    """for mean: correlated; for map: eg, cccp, greedy or enumerate; for assign: exact or local; for
    sample: walk or gibbs; auto picks from alpha and the number of topics (default: 'auto')"""
    alpha: Any
    """Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)"""
    epsilon: Any
    """for map: the least share of any topic (default: 1e-06)"""
    max_topics: Any
    """for map and assign: use at most this many topics in a document (default: no limit)"""
    top_shares: Any
    """in place of topicDistribution, write only each document's N largest shares, as topTopics and
    topShares (default: all shares)"""
    samples: Any
    """for sample: draws for each document (default: 20)"""
    budget: Any
    """for map, assign and sample: millions of steps of work on one document, after which the best
    answer so far is returned (default: 500.0)"""

class EstimatorParams(ModelParams, total=False):
    language: Any
    """language of the text, such as de or german, or none; repeat it for several (default:
    detected)"""
    stopWords: Any
    """more words to leave out, from a file or a Python list; a language or none replaces the usual
    list (default: that of the text's language, and none for tokens and counts)"""
    dropWords: Any
    """words or phrases to leave out in all their forms, with commas between (default: none)
    (default: ())"""
    keepWords: Any
    """words to keep as they are, whatever their symbols, the stop list and the filters say, with
    commas between (default: none) (default: ())"""
    phrases: Any
    """phrases of your own, with commas between; none learns no others (default: learned from text)
    (default: ('auto',))"""
    lemmas: Any
    """count a word's forms in text as one term (default: on) (default: True)"""
    nearDuplicates: Any
    """count near-copies of a text once and leave out repeated footers, or keep both (default:
    'once')"""
    minDF: Any
    """keep words in at least this many documents, or this share if written with a point (default:
    5, or 3 with an encoder, or fewer in a small corpus)"""
    maxDF: Any
    """keep words in at most this many documents, or this share if written with a point (default:
    0.4, except for words that tell topics apart)"""
    vocabSize: Any
    """keep at most this many words, those in the most documents (default: 100,000)"""
    method: Any
    """plain is the published anchor method, kept as a reference (default: 'rectified')"""
    projection: Any
    """the random projection (default: striped, or none if there are fewer words than dimensions)"""
    dimensions: Any
    """columns of the sketch (default: 1,024, or with no passes 4k if that is more)"""
    density: Any
    """share of the projection that is not zero (default: 0.01)"""
    keepDuplicates: Any
    """count every copy of a repeated document, as plain always does (default: False)"""
    taskMemory: Any
    """most that a sketching task's accumulator may take; a larger sketch takes more passes
    (default: 550)"""
    encoder: Any
    """a sentence-transformers model, by name or folder, which teaches what the words mean; the
    model that results does not need it"""
    refinePasses: Any
    """passes over the counts after the sketch (default: auto, until a held-out slice stops
    improving; 0 for plain)"""
    topicsPerDocument: Any
    """whether a document is about one thing (default: auto, which gives short documents one topic
    unless mixtures predict them clearly better)"""
    minAnchorDF: Any
    """an anchor must occur in this many documents (default: 0.3% of them, within 10 to 150)"""
    cleanUp: Any
    """choose each anchor a second time, given all the others (default: False)"""
    seedWords: Any
    """topics to look for, one a line, as `name: word word ...`"""
    runs: Any
    """fit with so many seeds, and keep the topics that the fits agree on; 10 gives much the same
    topics for any seed (default: 1)"""
    encoderRows: Any
    """documents that the encoder reads (default: 20,000, or fewer if they are long)"""
    sampleMemory: Any
    """most that the sample of documents in a sketch may take, at 8 bytes for each distinct word of
    a document (default: 100.0)"""
    categoryCol: Any
    """column with your own category for some rows, and nothing for the rest"""
    embeddingCol: Any
    """column of embeddings that you already have, for all rows or some, in place of an encoder"""
    alignTo: Any
    """a model, its path, or a list of those, whose topics' numbers, ids and names are kept"""
    vocabulary: Any
    """the words behind count Vectors' indices, or the only words to count in text"""
