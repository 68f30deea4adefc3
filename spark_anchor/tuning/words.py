"""Constants that decide which terms a corpus has."""

# The vocabulary

SAMPLE_BYTES = 8 << 20  # Phrases, forms and footers are learned from this much text, on the driver.
SAMPLED_HEAD_BYTES = 3072  # Of a long text the sample has the start, so that it has many texts,
SAMPLED_TAIL_BYTES = 1024  # and the end, where footers are.
SAMPLED_TOKENS = 500  # The same bound for a list of tokens.
VOCABULARY_SIZE = 100_000  # Further words add memory to every table, and almost no tokens.
MERGED_VOCABULARY_SIZE = 250_000  # A merged sketch keeps more, so that new words can work up.
MIN_DF = 5  # A word in fewer documents says little about a topic, and may be private.
ENCODED_MIN_DF = 3  # An encoder knows what a rare word means. Two may be a message and its reply.
COMMON_SHARE = 0.4  # A word in more of the documents is filler, unless it follows the subject.
FEWEST_TOO_COMMON = 10  # No word is too common for being in fewer documents than this.
MOST_TOO_COMMON = 0.1  # If a larger share of the words is that common, they are the subject.
MIN_WORDS_OF_A_COPY = 5  # Documents with fewer distinct words are often equal by chance.

# Common words that follow the subject

VARIATION_DOCUMENTS = 3000  # These show the broad subjects well enough,
VARIATION_WORDS = 2000  # as do these words
VARIATION_DIRECTIONS = 12  # and this many principal directions.
LEAST_VARIATION = 0.5  # The rate of a telling word varies by this much of its mean.
LEAST_QUOTED_CORRELATION = 0.8  # This is more than the documents' lengths alone bring about.

# Spellings and forms

OPENING_WEIGHT = 0.01  # A capital that opens a sentence says little about a word's spelling.
LONGEST_ACRONYM = 4  # A word of up to so many capitals, such as AIDS, is no form of another.
IRREGULAR_RANK = 10_000  # Rarer English words have regular forms, so few need looking up.
ACRONYM_DOCUMENTS = 5  # A stop word in capitals is a term only if so many documents have it so,
ACRONYM_LIKENESS = 0.0  # and its neighbours are no likelier than others beside the plain word.

# Forms that mean different things

SENSE_DOCUMENTS = 5  # A form in fewer documents would not be a term by itself.
SENSE_SMALL_USES = 2  # One use in small letters may be a slip.
SENSE_WINDOW = 10  # So many terms on each side are a use's context, however long its text is.
SENSE_USES = 100  # More uses of a form cost time, and would show ever finer differences.
SENSE_SCORE = 3.5  # Contexts count from so many standard errors, as thousands of pairs are tried.
SURE_CONTEXTS = 0.95  # An area under the ROC curve. Ordinary plurals reach 0.9 in a narrow corpus.
SURE_CAPITALS = 0.9  # Many plain nouns have a capital less often than this, as University does.
LIKELY_CONTEXTS = 0.8  # Less of each will do
LIKELY_CAPITALS = 0.6  # where there are both.

# Phrases

LONGEST_PHRASE = 4  # Longer runs of words are formulas, and not names of things.
PHRASE_DOCUMENTS = 5  # A phrase in fewer documents would not enter the vocabulary.
PHRASE_NPMI = 0.6  # Weaker pairs are mostly words that share a subject.
NAME_NPMI = 0.5  # Capitals are evidence too, so a name needs less.
LINKED_NPMI = 0.7  # A pair with "of" or "and" between needs more, unless it is a name.
BOUND_NPMI = 0.4  # Less will do where one word is seldom without the other, as York is.
BOUND_SHARE = 0.7  # A word is bound if the pair has this share of its uses,
BOUND_SHARE_IN_NAMES = 0.4  # or this share in a name.
ORDER_RATIO = 4  # Words that merely share a subject come in either order. A phrase does not.
NAME_CAPITALS = 0.8  # A pair is a name if this share of its uses has capitals,
TITLE_CAPITALS = 0.6  # unless this share of all words does, as in many titles.
MOST_ABSORBED = 0.4  # If phrases take more of the tokens, the text is made of formulas.
MOST_MISSED = 0.2  # A merge takes a phrase apart if days that lack it may hide this share of uses.

# Phrases with a code, a particle or a negation

LONGEST_CODE = 5  # A number with more digits is an account's or an order's, and names no thing.
CODE_BOUND_SHARE = 0.4  # A word and a code are bound if the pair has this share of either's uses.
PARTICLE_SHARE = 0.2  # A particle follows its verb in this share of the verb's uses,
PARTICLE_NPMI = 0.3  # and more often than by chance. Particles are common, so this is low.
PARTICLE_WITHOUT_OBJECT = 0.3  # "Log in" often lacks an object, and "interested in" seldom does.
NEGATED_SHARE = 0.02  # A word that is negated less often only happens to follow a negator.
NEGATED_TEXT_WORDS = 60  # In a longer text, one negation says little about the subject.

# Near-copies and repeated passages

BANDS = 8  # Two texts that share J of their pairs of words agree in one of these MinHash bands
BAND_ROWS = 8  # with chance J ** BAND_ROWS, so 90% is nearly always found and 50% seldom.
VARIETY = 8  # Pairs of few words agree by chance: N tokens need (VARIETY N²)^(1/3) distinct ones.
FEWEST_HOLDERS = 10  # Fewer documents may share a passage because they quote each other.
PASSAGE_SHARE = 0.01  # A passage in a smaller share of the documents cannot take a topic.
ENDING_SHARE = 0.05  # A short ending needs more, since a few words are often equal by chance.
OWN_WORDS = 3  # Documents with fewer words beside a passage are near-copies, and keep it.
OWN_SHARE = 0.3  # So are those with a smaller share of their own words,
WIDESPREAD_SHARE = 0.05  # unless the passage is in this share of all documents.
STOCK_SENTENCE_SHARE = 0.2  # In a corpus made of stock sentences, none is in more documents.
EXTENDED_HOLDERS = 1.1  # A window that overlaps one with this many times its holders extends it.
NEARLY_ALL_HOLDERS = 0.9  # Beyond this share, too few documents are left to compare with.
VOTES_FOR_CONTENT = 3  # A footer seldom shows more than two signs of content.
SUBSTANTIAL_SHARE = 0.25  # A passage that makes up this much of its documents gets a vote.
EDGE_WORDS = 3  # A greeting or a name may stand between a passage and the document's edge.
MARKER_RATIO = 4  # A marker word is so many times as frequent in the holders as elsewhere,
MARKER_SCORE = 15  # with this G statistic (p = 0.0001),
MARKER_HOLDERS = 3  # and is in so many of them.
MARKER_SHARE = 0.25  # Holders are on one subject if markers are this share of their own words.

# Languages, as shares of the summed document frequencies

EVIDENCE_WORDS = 5_000  # Every stop list shows among the most frequent words.
FIRST_LANGUAGE_SHARE = 0.04  # A language's own stop words have 10 to 50%.
FIRST_LANGUAGE_MATCHES = 3  # One or two words match any list by chance.
LATER_LANGUAGE_SHARE = 0.008  # A second language may have far less,
LATER_LANGUAGE_MATCHES = 20  # so it must show in many words.
LATER_ENGLISH_SHARE = 0.002  # The English list has no nouns to match by chance, or to lose.
SEGMENTER_SHARE = 0.05  # Less of a script is stray names, and not worth a segmenter.
KANA_IN_JAPANESE = 0.1  # Chinese has almost no kana, and Japanese far more than this.
TRADITIONAL_SHARE = 0.005  # Simplified text has almost none of the Traditional characters.
UNSPACED_SHARE = 0.25  # This much of a script without spaces or segmenter deserves a warning.
