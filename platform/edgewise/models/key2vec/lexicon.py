"""Singular forms and context-free tags of English words. `edgewise.text.word_classes` lists the tags."""

from functools import lru_cache

from edgewise.text.word_classes import load_word_classes

_ADJECTIVE_SUFFIXES = ("al", "ic", "ive", "ous", "able", "ible", "ar", "less", "ful", "ary", "like", "wise")
_SINGULAR_SUFFIXES = ("ss", "us", "is")
#: The tag of an unknown word by its suffix. The first match applies.
_SUFFIX_TAGS = (("ing", "G"), ("ed", "E"), ("ly", "R"), ("ize", "V"), (_ADJECTIVE_SUFFIXES, "J"))
#: The tag of an unknown hyphenated word by the tag of its last component. Any other tag gives an adjective.
_COMPOUND_TAGS = {
    "N": "N",
    "n": "N",
    "v": "N",
    "#": "N",
    "G": "N",
    "S": "S",
    "s": "S",
    "z": "S",
    "U": "U",
    "j": "j",
}
_IRREGULAR_SINGULARS = {
    "analyses": "analysis",
    "axes": "axis",
    "children": "child",
    "criteria": "criterion",
    "hypotheses": "hypothesis",
    "indices": "index",
    "matrices": "matrix",
    "men": "man",
    "phenomena": "phenomenon",
    "spectra": "spectrum",
    "vertices": "vertex",
    "women": "woman",
}


@lru_cache(maxsize=2**17)
def singularize_word(word: str) -> str:
    """Return the singular of a lowercase plural, and any other word unchanged."""
    lexicon = load_word_classes()
    if word in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[word]
    if len(word) < 4 or not word.endswith("s") or word.endswith("ss") or lexicon.get(word, "S") not in "SZ":
        return word
    stems = [word[:-1]]
    if word.endswith("ies"):
        stems.insert(0, word[:-3] + "y")
    elif word.endswith(("sses", "xes", "ches", "shes")):
        stems.insert(0, word[:-2])
    elif word.endswith(("ses", "oes")):
        stems.append(word[:-2])
    stem = next((stem for stem in stems if stem in lexicon), stems[0])
    if stem not in lexicon and len(word) > 4 and word.endswith(_SINGULAR_SUFFIXES):
        return word
    return _IRREGULAR_SINGULARS.get(stem, stem)


def classify_word(word: str) -> str:
    """Return the tag of a lowercase word, out of context.

    The lexicon gives the most frequent class. The tag is the ambiguous, lowercase one if an inflected form in
    the lexicon shows a second class.
    """
    lexicon = load_word_classes()
    if not any(map(str.isalpha, word)):
        return "#"
    tag = lexicon.get(word) or _guess_tag(word)
    stem = singularize_word(word) if tag in "SZ" else word
    if tag in "NS" and any(lexicon.get(form) == "E" for form in _build_past_forms(stem)):
        return tag.lower()
    if tag in "VZJE" and (lexicon.get(stem) == "N" or lexicon.get(stem + "s") == "S"):
        return "n" if tag == "E" else tag.lower()
    return "L" if tag == "R" and word.endswith("ly") and word != "only" else tag


def _build_past_forms(stem: str) -> tuple[str, ...]:
    return stem + "ed", stem + "d", stem + stem[-1] + "ed", stem[:-1] + "ied"


def _guess_tag(word: str) -> str:
    """Return the tag of a word that is not in the lexicon, from its morphology."""
    lexicon = load_word_classes()
    if "-" in word:
        return _COMPOUND_TAGS.get(classify_word(word.rpartition("-")[2]), "J")
    if word.capitalize() in lexicon or word.upper() in lexicon:
        return "N"
    stem = singularize_word(word)
    if stem != word:
        return "Z" if lexicon.get(stem) == "V" or stem.endswith("ize") else "S"
    for suffixes, tag in _SUFFIX_TAGS:
        if len(word) > 4 and word.endswith(suffixes):
            return tag
    return "N"
