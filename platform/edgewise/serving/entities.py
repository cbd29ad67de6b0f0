"""Finds related entities with a knowledge graph embedding model."""

from edgewise.errors import NotFound
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.serving.results import EntityList, ScoredEntity, build_model_reference
from edgewise.storage.graph import knowledge


def find_related_entities(context: ServingContext, catalog_name: str, entity_id: str, k: int) -> EntityList:
    """Return the `k` entities most related to `entity_id`.

    Raises:
        NotFound: The entity does not exist.
    """
    catalog = context.get_catalog(catalog_name)
    version = select_versions(catalog, "entities", None)[0]
    scorer = context.get_artifact(catalog, version).get_scorer(KnowledgeScorer)
    scores = dict(scorer.find_related_entities(entity_id, k))
    names = knowledge.fetch_entity_names(context.store, catalog_name, [entity_id, *scores])
    if entity_id not in names:
        raise NotFound(f"The catalog {catalog_name!r} has no entity {entity_id!r}.")
    entities: list[ScoredEntity] = [
        {"id": related_id, "name": names[related_id], "score": score}
        for related_id, score in scores.items()
        if related_id in names
    ]
    return {"entities": entities, **build_model_reference(version)}
