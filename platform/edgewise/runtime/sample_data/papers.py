"""Synthetic papers that mostly cite earlier papers of the same field and topic."""

import random

#: The comma-separated topics and methods of each research field.
_FIELDS = {
    "Ecology": (
        "coral reefs, ocean warming, fish populations, kelp forests, plankton blooms, coastal wetlands",
        "satellite imagery, field surveys, isotope analysis, population models",
    ),
    "Astronomy": (
        "dark matter, spiral galaxies, neutron stars, exoplanet atmospheres, stellar winds, black holes",
        "radio telescopes, infrared spectra, gravitational lensing, light curves",
    ),
    "Medicine": (
        "antibiotic resistance, vaccine uptake, blood pressure, hospital infections, insulin therapy",
        "clinical trials, patient records, cohort studies, blood samples",
    ),
    "Computing": (
        "graph databases, query planning, recommender systems, vector search, stream processing",
        "neural networks, random walks, cost models, matrix factorisation",
    ),
}
_TITLE_TEMPLATES = (
    "Measuring {topic} with {method}",
    "On {topic} and {other_topic}",
    "What {method} reveal about {topic}",
    "From {topic} to {other_topic} by {method}",
)
_ABSTRACT_TEMPLATE = (
    "We study {topic} with {method}. Earlier work on {other_topic} has relied on {other_method}, and has left "
    "the role of {topic} open. Our results link {topic} to {other_topic}, and show where {method} and "
    "{other_method} disagree."
)
_PAPER_COUNT = 240
_PAPERS_PER_YEAR = 10

type Records = list[dict[str, str]]


def generate_tables(rng: random.Random) -> dict[str, Records]:
    """Return the rows of the tables `papers` and `citations`."""
    papers = _generate_papers(rng)
    return {"papers": papers, "citations": _generate_citations(rng, papers)}


def _generate_papers(rng: random.Random) -> Records:
    papers_by_title: dict[str, dict[str, str]] = {}
    while len(papers_by_title) < _PAPER_COUNT:
        field = rng.choice(list(_FIELDS))
        topics, methods = _FIELDS[field]
        topic, other_topic = rng.sample(topics.split(", "), 2)
        method, other_method = rng.sample(methods.split(", "), 2)
        phrases = {"topic": topic, "other_topic": other_topic, "method": method, "other_method": other_method}
        title = rng.choice(_TITLE_TEMPLATES).format(**phrases)
        paper_index = len(papers_by_title)
        paper = {
            "title": title,
            "id": f"p{paper_index + 1}",
            "year": str(2001 + paper_index // _PAPERS_PER_YEAR),
            "abstract": _ABSTRACT_TEMPLATE.format(**phrases),
            "categories": field,
            "subject": topic,
        }
        papers_by_title.setdefault(title, paper)
    return list(papers_by_title.values())


def _generate_citations(rng: random.Random, papers: Records) -> Records:
    citations = []
    for paper_index in range(_PAPERS_PER_YEAR, len(papers)):
        paper = papers[paper_index]
        candidates = papers[:paper_index]
        weights = [
            1
            + 20 * (candidate["categories"] == paper["categories"])
            + 150 * (candidate["subject"] == paper["subject"])
            for candidate in candidates
        ]
        cited_ids = dict.fromkeys(candidate["id"] for candidate in rng.choices(candidates, weights, k=6))
        citations += [{"source": paper["id"], "target": cited_id} for cited_id in cited_ids]
    return citations
