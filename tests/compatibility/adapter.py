"""Every use of Edgewise's internal names by the compatibility tests.

After a rename, update the imports and calls here. The input values and the output keys are part of the fixtures
and must not change.
"""

from datetime import UTC, datetime

import numpy as np
from typer.main import get_command

from edgewise.api.openapi import build_openapi_document
from edgewise.api.routes import ROUTES
from edgewise.cli import app
from edgewise.config.settings import Settings
from edgewise.data import Activity, Document, ItemUpdate, Mention
from edgewise.models import serialization
from edgewise.schemas.catalog_settings import Policy
from edgewise.scoring.scorer import ItemContent, UserQuery, score_with_fallback
from edgewise.storage import task_queue
from edgewise_workers.app import app as celery_app
from edgewise_workers.trainers import MODELS_BY_NAME

#: The training events of the fixtures end at this Unix time.
END_TIME = datetime(2024, 3, 4, tzinfo=UTC).timestamp()
HOUR = 3600
#: Per-item outputs cover this many items: all of them, except in the fixture with an IVF index.
ITEM_LIMIT = 60
#: The second document has words, an author, a category and an entity that no model was trained on.
DOCUMENTS = [
    Document(
        "A late penalty kick decides the cup final",
        "The goal keeper missed the league match. The home crowd saw a penalty kick.",
        ["Author 3"],
        ["sport"],
        [Mention("e03", ["penalty kick"])],
    ),
    Document(
        "Quantum widgets raise the bond yield",
        "Zebra migration is a credit risk for the central bank.",
        ["Unknown Author"],
        ["zoology"],
        [Mention("unknown-entity", ["Quantum widgets"]), Mention("e01")],
    ),
]


def get_root_command():
    return get_command(app)


def get_openapi_document():
    return build_openapi_document(ROUTES)


def get_model_setting_schemas():
    """Return the JSON schema of each model's settings, by model name and by alias."""
    return {name: model.settings.model_json_schema() for name, model in MODELS_BY_NAME.items()}


def validate_model_settings(model, settings):
    """Return `settings` as a training job for `model` parses them, with defaults added."""
    return MODELS_BY_NAME[model].settings.model_validate(settings).model_dump(mode="json")


def get_catalog_setting_schema():
    return Policy.model_json_schema()


def get_environment_setting_schema():
    return Settings.model_json_schema()


def list_celery_names():
    tasks = [f"task {name}" for name in celery_app.tasks if not name.startswith("celery.")]
    return [
        *tasks,
        f"training queue {task_queue.TRAINING_QUEUE}",
        f"upkeep queue {task_queue.MAINTENANCE_QUEUE}",
    ]


def rewrite_weights(data):
    """Return the weights file `data` in the current format."""
    return serialization.serialize_weights(serialization.deserialize_weights(data))


def compute_outputs(data):
    """Load the weights file `data` and return the output of each scoring method that its model supports."""
    artifact = serialization.deserialize_weights(data)
    scorer = artifact.scorer
    capabilities = artifact.capabilities
    queries = _create_queries(artifact)
    candidates = _create_indices(40, 13, 7, 3)
    outputs = {
        "item_ids": artifact.item_ids[:ITEM_LIMIT],
        "scorable": artifact.scorable_items[:ITEM_LIMIT],
        "scores": _score_items(artifact, queries),
        "candidate_scores": score_with_fallback(scorer, artifact.popularity, queries, candidates)[0],
    }
    if (shortlist := scorer.retrieve_top_items(queries[0])) is not None:
        outputs["shortlist"] = _map_by_item_id(artifact, *shortlist)
    if "similar" in capabilities:
        outputs["similarities"] = scorer.score_similar_items(_create_indices(4, 11))[:, :ITEM_LIMIT]
        if scorer.is_indexable:
            outputs["user_vectors"] = scorer.compute_user_vectors(queries)
    if artifact.ivf_index:
        outputs["index_candidates"] = artifact.ivf_index.find_candidates(scorer.item_vectors[4])
    if "keyphrases" in capabilities:
        outputs["keyphrases"] = [
            [list(phrase) for phrase in top] for top in scorer.extract_keyphrases(DOCUMENTS, 4)
        ]
    if "entities" in capabilities:
        outputs["related_entities"] = dict(scorer.find_related_entities("e00", 100))
        outputs["entity_contexts"] = scorer.context_vectors
        outputs["triple_distances"] = scorer.compute_distances(
            1, _create_indices(0, 5), _create_indices(0, 1)
        )
    if "transitions" in capabilities:
        updated = artifact.with_neighbors({"i03": ["i01", "i02"]}, {"e00": ["e01", "e02"]})
        outputs["scores_after_transitions"] = _score_items(updated, queries)
    if "activity" in capabilities:
        kinds = np.array([Activity.SHOWN, Activity.SHOWN, Activity.INTERACTED], np.int8)
        updated = artifact.with_activity(["i09", "i10", "i10"], np.full(3, END_TIME + HOUR), kinds, set())
        outputs["scores_after_activity"] = _score_items(updated, queries)
    if "encode" in capabilities:
        outputs["new_items"] = _compute_new_item_outputs(artifact, queries)
    return outputs


def _compute_new_item_outputs(artifact, queries):
    contents = [ItemContent(DOCUMENTS[0], _create_indices(0, 3, 59)), ItemContent(DOCUMENTS[1])]
    vectors = artifact.scorer.encode(contents)
    # The first item is new and the second replaces a trained item.
    updated = artifact.with_item_updates(
        [ItemUpdate("new", True, vectors[0], END_TIME), ItemUpdate("i20", True, vectors[1], END_TIME)]
    )
    new_index = len(artifact.item_ids)
    return {
        "vectors": vectors,
        "draft_similarities": artifact.scorer.score_similar_to_content(contents),
        "similarities": updated.scorer.score_similar_items(_create_indices(new_index, 20)),
        "scores": _score_items(updated, [queries[0], UserQuery(_create_indices(6, new_index))]),
    }


def _create_queries(artifact):
    """Return queries for a plain history, a timed history with a dislike, a cold start and a stored vector."""
    queries = [
        UserQuery(_create_indices(0, 3, 6, 9)),
        UserQuery(
            _create_indices(1, 4, 8),
            weights=np.array([1, 3, 2], np.float32),
            times=END_TIME + HOUR * np.array([-30.0, -2.0, 1.0]),
            disliked=_create_indices(5),
            timestamp=END_TIME + 2 * HOUR,
        ),
        UserQuery(_create_indices()),
    ]
    if artifact.uses_stored_user_vectors:
        vector = np.linspace(-1, 2, artifact.scorer.item_vectors.shape[1], dtype=np.float32)
        queries.append(UserQuery(_create_indices(2), vector / np.linalg.norm(vector)))
    return queries


def _score_items(artifact, queries):
    return score_with_fallback(artifact.scorer, artifact.popularity, queries)[0][:, :ITEM_LIMIT]


def _map_by_item_id(artifact, indices, scores):
    return {artifact.item_ids[index]: float(score) for index, score in zip(indices, scores, strict=True)}


def _create_indices(*indices):
    return np.array(indices, np.int32)
