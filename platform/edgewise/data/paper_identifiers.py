"""Normalizes paper identifiers, and derives the key for merging papers and looking up aliases."""

import re
from urllib.parse import unquote

_URL_PREFIX = r"(?:https?://)?(?:www\.)?"
_DOI_PATTERN = re.compile(
    rf"(?:(?:info:|urn:)?doi[:/ ]\s*)?(?:{_URL_PREFIX}(?:dx\.)?doi\.org/)?(10\.\d{{4,9}}(?:\.\d+)*/\S+)"
)
_ARXIV_ID = r"(\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?(?:\.pdf)?"
_YEAR_AND_MONTH = r"\d\d(?:0[1-9]|1[0-2])"
_NCBI_HOST = r"ncbi\.nlm\.nih\.gov"
#: arXiv registers a DOI of this form for each of its papers.
_ARXIV_DOI_PATTERN = re.compile(rf"10\.48550/arxiv\.{_ARXIV_ID}")
#: The pattern of each scheme and the prefix of its normalized form. Each pattern requires a scheme prefix, a URL
#: or an arXiv version, because a bare number could belong to any database.
_SCHEME_PATTERNS = [
    (re.compile(pattern), prefix)
    for pattern, prefix in (
        (rf"(?:{_URL_PREFIX}(?:api\.)?openalex\.org/(?:works/)?|openalex:\s*)w(\d+)/?", "W"),
        (r"(?:(?:eid:\s*)?2-s2\.0-|scopus(?:_id)?:\s*)(\d+)", "2-s2.0-"),
        (rf"{_URL_PREFIX}scopus\.com/\S*[?&]eid=2-s2\.0-(\d+)(?:&\S*)?", "2-s2.0-"),
        (rf"(?:pmid:?\s*|pubmed:\s*|{_URL_PREFIX}(?:pubmed\.)?{_NCBI_HOST}/(?:pubmed/)?)(\d+)/?", "pmid:"),
        (
            rf"(?:pmcid:\s*(?:pmc)?|{_URL_PREFIX}(?:pmc\.)?{_NCBI_HOST}/(?:pmc/)?articles/(?:pmc)?)(\d+)/?",
            "PMC",
        ),
        (
            rf"(?:arxiv:\s*|{_URL_PREFIX}(?:export\.)?arxiv\.org/(?:abs|pdf|html)/){_ARXIV_ID}/?(?:[?#]\S*)?",
            "",
        ),
        (rf"({_YEAR_AND_MONTH}\.\d{{4,5}}|[a-z-]+(?:\.[a-z]{{2}})?/{_YEAR_AND_MONTH}\d{{3}})v\d+", ""),
    )
]
#: The subject class is not part of an arXiv id: math.GT/0309136 is math/0309136.
_ARXIV_SUBJECT_CLASS_PATTERN = re.compile(r"\.[a-z]{2}/")
_WEB_OF_SCIENCE_PATTERN = re.compile(r"(?:wos|isi):\s*([0-9a-z]{15})")


def parse_doi(text: str) -> str | None:
    """Return the lowercase DOI without a prefix or URL, or None if `text` is not a DOI."""
    # Percent-decoding until the text no longer changes makes normalization idempotent.
    while (decoded := unquote(text)) != text:
        text = decoded
    match = _DOI_PATTERN.fullmatch(text.strip().lower())
    return match[1] if match else None


def is_paper_identifier(text: str) -> bool:
    """Return whether `text` is a DOI, or another identifier with a prefix, URL or version that shows its scheme."""
    return _parse_identifier(text) is not None


def get_paper_key(text: str) -> str:
    """Return the key that equivalent identifiers share: the normalized id, or for an arXiv DOI its arXiv id."""
    paper_id = normalize_paper_id(text)
    if match := _ARXIV_DOI_PATTERN.fullmatch(paper_id):
        return normalize_paper_id(f"arxiv:{match[1]}")
    return paper_id


def normalize_paper_id(text: str) -> str:
    """Return the canonical form of a DOI or an OpenAlex, Scopus, Web of Science, PubMed or arXiv id.

    Any other text is returned unchanged.
    """
    return _parse_identifier(text) or text


def _parse_identifier(text: str) -> str | None:
    if doi := parse_doi(text):
        return doi
    lowercase_text = text.strip().lower()
    for pattern, prefix in _SCHEME_PATTERNS:
        if match := pattern.fullmatch(lowercase_text):
            return prefix + _ARXIV_SUBJECT_CLASS_PATTERN.sub("/", match[1])
    if match := _WEB_OF_SCIENCE_PATTERN.fullmatch(lowercase_text):
        return f"WOS:{match[1].upper()}"
    return None
