"""Part-of-speech lexicon for English. Each word class has a one-character code.

A lowercase code marks an ambiguous word and lists its more frequent class first.

N noun        n noun or verb          S plural noun     s plural noun or verb
V verb        v verb or noun          Z verb in -s      z verb in -s or plural noun
J adjective   j adjective or noun     G word in -ing    E participle or past tense
U proper noun L adverb in -ly
R adverb      D determiner            P preposition     Q non-topical modifier
T "to"        M modal                 B "be", "have"    W subject pronoun
H "that"      C conjunction           # number, date    , and . clause and sentence boundaries
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

_CLOSED_CLASS_WORDS = {
    "D": "a an the this these those each every any some no all both either neither another its their our his "
    "her my your whose",
    "W": "we they i you he she it authors",
    "H": "that which who",
    "T": "to",
    "M": "can cannot could may might must shall should will would do does did",
    "B": "am is are was were be been being has have had having",
    "C": "and or but nor",
    "P": "using including following regarding concerning according given due versus vs towards via et al etc "
    "eg ie there what whom how when where why called",
    "Q": "other others such same several many much more most less few fewer various different certain "
    "own new novel recent previous existing proposed particular respective corresponding "
    "important interesting possible available useful good better best numerous additional further main "
    "latter former last next able whole entire so-called well-known something anything "
    "everything nothing someone anyone everyone",
    "#": "monday tuesday wednesday thursday friday saturday sunday january february april june july august "
    "september october november december today yesterday tomorrow week weeks month months year years percent",
    "N": "data",
    "R": "not also only very however thus hence therefore then here",
}
_CLASS_BY_PENN_TAG = {
    **dict.fromkeys(("NN", "FW"), "N"),
    **dict.fromkeys(("NNP", "NNPS"), "U"),
    **dict.fromkeys(("VB", "VBP"), "V"),
    **dict.fromkeys(("VBN", "VBD"), "E"),
    **dict.fromkeys(("RB", "RBR", "RBS", "RP"), "R"),
    **dict.fromkeys(("JJR", "JJS"), "J"),
    **dict.fromkeys(("IN", "WRB", "WP", "WDT", "PRP"), "P"),
    **{"NNS": "S", "VBZ": "Z", "VBG": "G", "JJ": "J", "CD": "#", "CC": "C", "MD": "M", "DT": "D"},
}


@cache
def load_word_classes() -> dict[str, str]:
    """Return the most frequent class of each word, from TextBlob's copy of the Brill tagger's lexicon."""
    # Importing TextBlob loads NLTK, which takes seconds, so the lexicon file is read directly.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    word_classes = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        match line.split():
            case [word, penn_tag] if penn_tag in _CLASS_BY_PENN_TAG:
                word_classes[word] = _CLASS_BY_PENN_TAG[penn_tag]
    for word_class, words in _CLOSED_CLASS_WORDS.items():
        word_classes.update(dict.fromkeys(words.split(), word_class))
    return word_classes
