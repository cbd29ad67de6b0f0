import numpy as np
import pytest

from edgewise.data import normalize_rows
from edgewise.serving.tsne import project_to_2d


def test_projection_separates_ten_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 10
    vectors = np.eye(32)[labels] + rng.normal(0, 0.1, (200, 32))
    points = project_to_2d(normalize_rows(vectors.astype(np.float32)))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    neighbor_indices = distances.argsort(axis=1)[:, 1:6]
    assert (labels[neighbor_indices] == labels[:, None]).mean() > 0.98


@pytest.mark.parametrize("point_count", [0, 1, 2, 9])
def test_identical_vectors_are_projected_into_the_unit_square(point_count):
    points = project_to_2d(np.full((point_count, 4), 0.5, np.float32))
    assert points.shape == (point_count, 2)
    assert ((points >= 0) & (points <= 1)).all()
