"""Loads the artifact of a stored model version."""

from edgewise.models.artifact import ModelArtifact
from edgewise.models.serialization import deserialize_weights
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.model_version import ModelVersion
from edgewise.storage.registry.versions import read_weights


def load_artifact(store: GraphStore, version: ModelVersion) -> ModelArtifact:
    """Return the artifact of `version` as it was trained, without later item updates.

    Raises:
        Unavailable: The version has been pruned.
    """
    return deserialize_weights(read_weights(store, version))
