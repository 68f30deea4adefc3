"""Constants that shape what a model shows and answers. Stored models answer by them too."""

# From counts to probabilities

ONE_TOPIC_SMOOTHING = 0.05  # More than for mixtures, as a word's tokens fall into fewer topics.
SPARSE_FLOOR = 0.002  # In tokens. Small topics would drown in the smoothing of large ones.
SPARSE_BACKGROUND = 0.05  # This share of a mean topic follows the corpus, if documents have one.
BACKGROUND_FLOOR = 0.002  # Taking the corpus's rate out leaves a word this probability at least.
HALF_COMMON = 0.001  # A word of this probability in the corpus loses half of that rate.
TRACE_TOKENS = 1e-3  # A smaller count is far below the smoothing, and is not kept.
ALPHA_RANGE = 0.01, 1.0  # The sketch's estimate of the mean of alpha is noisy beyond these.
EVEN_ALPHA_SHARE = 0.001  # This share of alpha is dealt evenly, so that no topic has none.

# Documents that have one topic, and labels

BACKGROUND_SHARE = 0.1  # This share of any document's tokens follows the corpus and not its topic.
HALF_TRUSTED_TOKENS = 10  # A word of so many gets half its weight: a rare one is peaked by chance.
USUAL_KNOWN_SHARE = 0.8  # The model knows this share of the tokens of a document like its corpus.
ROUGH_TERMS = 200  # The confidence of a document with more distinct terms uses a rough mixture,
ROUGH_TOLERANCE = 0.05  # which moves it by about 0.01 and saves most of the time to label.
FAMILIAR_ENOUGH = 0.25  # With half of that share, a category's confidence is still as calibrated.

# Junk

JUNK_TERMS = 20  # A topic is judged by so many of its likeliest terms.
FILLER_SUBSTANCE = 0.85  # Filler's words tell under this share as much as the median topic's do.
PLAIN_FILLER_SUBSTANCE = 0.65  # With less, a topic of long documents is filler in any language.
EVERYDAY_SHARE = 0.55  # Otherwise everyday words have this share of those terms' probability,
CHATTER_SHARE = 0.85  # or this share, whatever the substance.
LISTED_SHARE = 0.4  # The words of another kind of junk need this share,
FEWEST_LISTED_TERMS = 6  # in so many terms, as a subject may well have one or two of them.
TEMPLATE_PLATEAU = 0.35  # A template's terms are about equally likely. They then hold this share,
TEMPLATE_LEAD = 2  # which is so many times the median topic's.
MOST_TOPICS_OF_A_LANGUAGE = 3  # A language that has more has its subjects told apart.

# Anchors, names and relations

ANCHOR_CANDIDATES = 5000  # A replaced anchor is one of so many frequent words.
ANCHOR_EXCLUSIVITY = 8  # An anchor's mark is p(word, topic) times this power of p(topic | word).
OBSCURE_ANCHOR = 0.3  # An anchor with less of the best word's mark is replaced.
RELATED_TOPICS = 20  # A sparse model keeps so many correlations of each topic.
WALK_STEPS = 3  # The tree compares topics by where a walk of up to so many steps leads,
WALK_STAYING = 0.25  # in which this share stays at each step,
WALK_NEIGHBOURS = 20  # among each topic's nearest.
BROADEST_LEVEL = 20  # A reader can take in so many topics at the top of a tree,
CHILDREN_PER_LEVEL = 10  # and about so many under each.

# Comparing topics. On real corpora, two fits of different documents gave one subject a similarity
# of 0.43 or more, and unrelated subjects 0.32 or less.

SAME_TOPIC = 0.35
DRIFTED = 0.6  # Below this, a name that fitted one of them may not fit the other.
FAINT_PROFILE = 0.005  # Smaller parts of a sparse profile hardly change a similarity.
DUPLICATE_COSINE = 0.9  # Topics this alike have the same top words.
RELATED_MODELS = (
    0.7  # If this share of the pairs by words are pairs by id, one model is the other's.
)
RISING_RATIO = 1.2  # A smaller rise of a word's probability is noise.
SCORING_UNIGRAM_SHARE = 0.01  # It is mixed into topics for scoring, so that one zero is not fatal.

# Search. The weights were chosen on six labelled corpora, by the precision of the first ten rows.
# Only their ratios matter, as a part that a model or a query lacks is left out.

SEARCH_WORDS_WEIGHT = 0.3  # BM25. Alone it misses synonyms, and without it names do not count.
SEARCH_MIXTURE_WEIGHT = 0.2  # With more, the rows of one topic are hardly told apart.
SEARCH_VECTOR_WEIGHT = 0.5  # The words' vectors are the best single guide, where there are any.
SEARCH_ALL_WORDS_WEIGHT = (
    0.4  # The rows that grep would find come before those that are just alike.
)
SEARCH_STOP_WORD_WEIGHT = 0.5  # "Why" and "not" tell something, but less than their rarity says.
SEARCH_SHORTEST_CODE = 3  # A shorter word outside the vocabulary, such as "2", is like a stop word.
SEARCH_MOST_UNKNOWN_SHARE = 0.9  # The rest of a score orders the rows that share an unknown word.
BM25_SATURATION = 1.2  # Robertson's k1,
BM25_LENGTH_WEIGHT = 0.75  # and b, at their usual values.
