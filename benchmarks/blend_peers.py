"""ALS and EASE baselines on a MovieLens dataset, each tuned on the latest 20% of the training ratings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from blend_sets import build_holdout, build_rating_dataset, read_ratings, split_ratings
from edgewise.data import Dataset, FloatArray, IndexArray
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.scoring.batch import BatchScorer
from edgewise.scoring.scorer import Scorer, UserQuery

#: Takes the user-item matrix and hyperparameters, and returns `(user_count, item_count)` scores.
type FitFunction = Callable[..., FloatArray]


def fit_als(user_items: csr_array, factor_count: int, l2_regularization: float, alpha: float) -> FloatArray:
    """Return the scores of implicit's ALS."""
    with threadpool_limits(1):
        model = AlternatingLeastSquares(factor_count, l2_regularization, alpha, num_threads=1, random_state=0)
        model.fit(csr_matrix(user_items), show_progress=False)
    return model.user_factors @ model.item_factors.T


def fit_ease(user_items: csr_array, l2_regularization: float) -> FloatArray:
    """Return the scores of EASE. The Woodbury identity replaces the item-item inverse with a user-user one."""
    dense = user_items.toarray().astype(np.float64)
    solution = np.linalg.solve(dense @ dense.T + l2_regularization * np.eye(len(dense)), dense)
    return (dense - l2_regularization * solution / (1 - (dense * solution).sum(axis=0))).astype(np.float32)


#: The fit function and the search grid of each baseline.
BASELINES: dict[str, tuple[FitFunction, list[tuple[float, ...]]]] = {
    "ALS (factors, l2, alpha)": (fit_als, list(product((16, 64), (10, 30, 100), (1, 3, 10)))),
    "EASE (l2)": (fit_ease, list(product((30, 100, 200, 400, 800, 1600)))),
}


@dataclass(frozen=True)
class PrecomputedScorer(Scorer):
    """Looks up a user's row of `scores`. A query's `vector` holds the user index plus 1."""

    scores: FloatArray
    handles_dislikes = True

    def score(self, queries: Sequence[UserQuery], candidate_indices: IndexArray | None = None) -> FloatArray:
        """Return the users' scores of all items."""
        return self.scores[[int(query.vector[0]) - 1 for query in queries]]


def evaluate_baselines(directory: Path, k: int) -> Iterator[str]:
    """Yield one result line per baseline.

    The baselines are trained on all ratings, including low ones, because every held-out rating counts as relevant.
    """
    train_ratings, test_ratings = split_ratings(read_ratings(directory))
    tuning_ratings, validation_ratings = split_ratings(train_ratings)
    tuning_dataset = build_rating_dataset(directory, tuning_ratings)
    validation_holdout = build_holdout(tuning_dataset, validation_ratings)
    dataset = build_rating_dataset(directory, train_ratings)
    test_holdout = build_holdout(dataset, test_ratings)
    for name, (fit, search_grid) in BASELINES.items():
        validation_ndcgs = [
            _compute_ndcg(fit(tuning_dataset.seen_items, *settings), tuning_dataset, validation_holdout, k)
            for settings in search_grid
        ]
        best_settings = search_grid[int(np.argmax(validation_ndcgs))]
        test_ndcg = _compute_ndcg(fit(dataset.seen_items, *best_settings), dataset, test_holdout, k)
        yield f"{name} = {best_settings}: NDCG@{k} {test_ndcg:.4f}"


def _compute_ndcg(scores: FloatArray, dataset: Dataset, holdout: Holdout, k: int) -> float:
    user_vectors = np.arange(1, len(scores) + 1, dtype=np.float32)[:, None]
    batch_scorer = BatchScorer(PrecomputedScorer(scores), dataset, "interactions", user_vectors)
    return evaluate_holdout(batch_scorer, holdout, k, ranking_only=True)["ndcg"]
