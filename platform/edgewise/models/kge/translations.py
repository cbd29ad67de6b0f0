"""Translational distance functions: a triple is plausible if `|p(head) + r - p(tail)|` is small."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgewise.data import FloatArray, IndexArray

# A `type` statement would turn the enum in the settings' JSON Schema into a reference.
Method = Literal["transe", "transh", "transr", "transd"]


@dataclass(frozen=True, eq=False)
class TranslationParameters:
    """The relation parameters of a translational model. The method defines the projection p:

    | method | entry of `projections` | p(e)              |
    | transe | empty                  | e                 |
    | transh | unit normal w          | e - (w . e) w     |
    | transr | matrix M               | M e               |
    | transd | vector r_p             | e + (e_p . e) r_p |

    Attributes:
        relation_vectors: (relation_count, 2, dimension), the translation from a tail to its heads (side 0) and
            from a head to its tails (side 1). In the papers they are -r and r.
        projections: One entry per relation.
        entity_projection_dots: (entity_count,), TransD's `e_p . e`, and zero for the other methods.
    """

    method: Method
    relation_vectors: FloatArray
    projections: FloatArray
    entity_projection_dots: FloatArray

    def compute_distances(
        self,
        entity_vectors: FloatArray,
        squared_norms: FloatArray,
        relation_index: int,
        anchors: IndexArray,
        sides: IndexArray,
    ) -> FloatArray:
        """Compute `|p(anchor) + r - p(entity)|^2` for each query and each entity.

        Args:
            entity_vectors: (entity_count, dimension).
            squared_norms: (entity_count,), the squared norms of `entity_vectors`.
            relation_index: The relation of all queries.
            anchors: (query_count,), the given entity of each query.
            sides: (query_count,), 0 to predict the head and 1 to predict the tail.

        Returns:
            (query_count, entity_count).
        """
        projection = self.projections[relation_index]
        relation_vectors = self.relation_vectors[relation_index, sides]
        if self.method == "transr":
            entity_vectors = entity_vectors @ projection.T
            squared_norms = np.vecdot(entity_vectors, entity_vectors)
        if self.method in ("transe", "transr"):
            queries = entity_vectors[anchors] + relation_vectors
            distances = -2 * queries @ entity_vectors.T
        else:
            # p(e) = e + coefficient * projection. Expanding the square avoids projecting every entity.
            dots = entity_vectors @ projection
            coefficients = -dots if self.method == "transh" else self.entity_projection_dots
            squared_norms = squared_norms + coefficients * (
                2 * dots + coefficients * (projection @ projection)
            )
            queries = entity_vectors[anchors] + coefficients[anchors, None] * projection + relation_vectors
            distances = -2 * queries @ entity_vectors.T
            distances -= np.outer(2 * queries @ projection, coefficients)
        distances += squared_norms
        distances += np.vecdot(queries, queries)[:, None]
        return distances
