"""The registry of the blend's candidate generators and feature extractors.

To add one, implement an interface of `components` in a module and add a line to `COMPONENTS`. Training, selection
of base models and serialization all read this registry. Importing it does not import the components.
"""

from typing import NamedTuple


class ComponentSpec(NamedTuple):
    """A registry entry.

    Attributes:
        class_path: The component's class, as "module:name". One class can have several entries.
        task_types: The tasks whose blends include the component.
        base_model: The model whose scorer the component is fitted from. Training omits the component if that
            model is not available or does not reduce the validation loss.
    """

    class_path: str
    task_types: tuple[str, ...]
    base_model: str | None = None


_GENERATORS = "edgewise.models.blend.generators"
_FEATURES = "edgewise.models.blend.features"
_INTERACTIONS = ("interactions",)
_IMPRESSIONS = ("impressions",)
_CITATIONS = ("citations",)

#: The components by name. The names are stored in weights, so renaming or removing one needs a migration.
COMPONENTS = {
    "neighbor-candidates": ComponentSpec(f"{_GENERATORS}.history:NeighborGenerator", _INTERACTIONS),
    "content-candidates": ComponentSpec(f"{_GENERATORS}.history:ContentGenerator", _INTERACTIONS),
    "trending-candidates": ComponentSpec(f"{_GENERATORS}.trending:TrendingGenerator", _IMPRESSIONS),
    "paper-candidates": ComponentSpec(f"{_GENERATORS}.papers:PaperGenerator", _CITATIONS),
    "popularity": ComponentSpec(f"{_FEATURES}.popularity:PopularityFeatures", _INTERACTIONS),
    "citation-paths": ComponentSpec(f"{_FEATURES}.citations:CitationPathFeatures", _CITATIONS),
    "retrieval": ComponentSpec(f"{_FEATURES}.retrieval:RetrievalFeatures", _INTERACTIONS + _CITATIONS),
    "cooccurrence": ComponentSpec(f"{_FEATURES}.neighbors:CooccurrenceFeatures", _INTERACTIONS),
    "impression": ComponentSpec(f"{_FEATURES}.impressions:ImpressionFeatures", _IMPRESSIONS),
    "categories": ComponentSpec(f"{_FEATURES}.tfidf:CategoryFeatures", _IMPRESSIONS),
    "activity": ComponentSpec(f"{_FEATURES}.activity:ActivityFeatures", _IMPRESSIONS),
    "tfidf": ComponentSpec(f"{_FEATURES}.tfidf:TfidfFeatures", _INTERACTIONS + _IMPRESSIONS),
    "transitions": ComponentSpec(f"{_FEATURES}.neighbors:TransitionFeatures", _INTERACTIONS),
    "event-times": ComponentSpec(f"{_FEATURES}.dates:EventTimeFeatures", _INTERACTIONS),
    "ease": ComponentSpec(f"{_FEATURES}.ease:EaseFeatures", _INTERACTIONS),
    "svd": ComponentSpec(f"{_FEATURES}.svd:SvdFeatures", _INTERACTIONS),
    "citation-neighbors": ComponentSpec(f"{_FEATURES}.citations:CitationNeighborFeatures", _CITATIONS),
    "paper-tfidf": ComponentSpec(f"{_FEATURES}.tfidf:PaperTfidfFeatures", _CITATIONS),
    "publication-years": ComponentSpec(f"{_FEATURES}.dates:PublicationYearFeatures", _CITATIONS),
    "bigi": ComponentSpec(f"{_FEATURES}.embeddings:EmbeddingFeatures", _INTERACTIONS, "bigi"),
    "voprec": ComponentSpec(f"{_FEATURES}.embeddings:PaperEmbeddingFeatures", _CITATIONS, "voprec"),
    "text": ComponentSpec(f"{_FEATURES}.sentences:SentenceFeatures", _INTERACTIONS + _IMPRESSIONS, "text"),
    "paper-text": ComponentSpec(f"{_FEATURES}.sentences:PaperSentenceFeatures", _CITATIONS, "text"),
}

#: The models of impressions whose score can be added to the ranker's. See `auxiliary.AuxiliaryScorer`.
AUXILIARY_MODELS = ("dkn", "glory")


def list_base_models() -> tuple[str, ...]:
    """Return the names of all models that a blend can use."""
    component_models = [spec.base_model for spec in COMPONENTS.values() if spec.base_model]
    return tuple(dict.fromkeys([*component_models, *AUXILIARY_MODELS]))


def get_component_kind(name: str) -> str:
    """Return the kind under which weights store the component `name`."""
    return f"blend-component-{name}"
