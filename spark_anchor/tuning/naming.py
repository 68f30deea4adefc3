"""The constants of default names."""

from typing import NamedTuple

NAME_TERMS = 3  # A name has up to so many terms, or a phrase and further terms,
NAME_CHARACTERS = 40  # if they fit in a chart's label.

# Terms.

LOOSE_TERMS = 10  # Those that stand alone in a name are among so many of a topic's likeliest,
PHRASE_TERMS = 20  # those of a phrase among so many,
HEAD_TERMS = 30  # and a name outlasts an update if its terms are still among so many,
LASTING_SCORE = 0.5  # and together have this share of the best term's score.
EXCLUSIVITY = 0.7  # A term's probability is weighed by this power of the topic's share of it,
PHRASE_BONUS = 2**1.5  # by this for a term of several words, which says more,
BORROWED_PENALTY = 0.2  # by this if another topic has more of it,
SHORTHAND_PENALTY = 0.2  # and by this for a few small letters with no vowel, such as "mln".
STEM_LETTERS = 4  # Words that begin with so many of the same letters would repeat each other.
LOOSE_STEM_LETTERS = 5  # The same for a name of terms alone. Older models' names depend on it.

# Phrases. A term's score is given as a share of that of the topic's best term.

TEXTS_PER_TOPIC = 400  # So many are read, if the sample has them,
FEWEST_TEXTS = 20_000  # and at least so many in all.
PHRASE_WORDS = 7
TERM_COST = 0.1  # A term with a lower score makes a phrase worse.
USAGE_POWER = 0.3  # A phrase is weighed by this power of the share of documents that have it.
LEAST_PHRASE_SCORE = 0.9  # of its terms together
LEAST_LEADING_SCORE = 0.75  # of the best among them
LEAST_WHOLENESS = 0.5  # A phrase is passed over if one word precedes or follows most of its uses,
WHOLENESS_POWER = 0.5  # and is otherwise weighed by this power of the share that lack that word.
# A phrase would narrow the topic if one of its terms had less than this share of the likeliest
# term's probability, as "Security" has in "Spring Security", unless it is in this share of texts.
NARROWING_SHARE = 0.18
FURTHER_TERM_SCORE = 0.4  # A term that a phrase lacks follows it if it has this score,
AMPLE_PROBABILITY = 0.2  # or a lower one if the phrase's terms have less of the topic than this.


class Demands(NamedTuple):
    """What a phrase needs, by the length of the texts."""

    share: float  # of the topic's texts that have it
    term_score: float  # of each of its terms


SHORT_TEXTS = Demands(share=0.01, term_score=0)
LONG_TEXTS = Demands(share=0.07, term_score=0.15)  # They have room for side issues.

# Branches.

BRANCH_EXCLUSIVITY = 1.5  # Above a topic's, since what topics share is often everyday words.
UNSHARED_PENALTY = 0.5  # for a term that only one of a branch's topics has
COVERED_SHARE = 0.7  # A topic whose best term is in the name loses so much of its say in the rest.
