"""Synthetic data and shortcuts for the tests of the blend."""

import numpy as np

from edgewise.data import Document
from edgewise.models import serialization
from edgewise_workers.trainers.blend import MODEL, BlendSettings
from edgewise_workers.training.procedure import TrainingResult, select_task_type, train_model
from edgewise_workers.training.protocol import FitResult, ModelSettings
from support.news_data import build_news_dataset

GROUP_COUNT = 8
ITEM_COUNT = 320


def create_indices(*indices):
    return np.array(indices, np.int32)


def create_document(item_index):
    group = item_index % GROUP_COUNT
    return Document(f"group{group} pair{item_index // (2 * GROUP_COUNT)}x{group} item{item_index}")


def generate_grouped_dataset(user_count=200, has_titles=True):
    """Item n is in group n % GROUP_COUNT. Each user has item 0 and nine items of one group."""
    rng = np.random.default_rng(0)
    events = []
    for user_index in range(user_count):
        group_items = rng.choice(ITEM_COUNT // GROUP_COUNT, 9, False) * GROUP_COUNT + user_index % GROUP_COUNT
        events += [(user_index, int(item_index), np.nan) for item_index in [0, *group_items]]
    documents = [create_document(index) if has_titles else Document() for index in range(ITEM_COUNT)]
    return build_news_dataset(documents, events)


def wrap_as_training_result(scorer, task_type):
    fit_result = FitResult(scorer, ModelSettings())
    return TrainingResult(fit_result, fit_result, None, task_type, {}, {})


def train_blend(dataset, spec=MODEL, **base_scorers):
    task_type = select_task_type(spec, dataset)
    base_results = {name: wrap_as_training_result(scorer, task_type) for name, scorer in base_scorers.items()}
    return train_model(spec, dataset, BlendSettings(members=1), trained_models=base_results)


def reload_weights(scorer):
    return serialization.deserialize_weights(serialization.serialize_weights(scorer))


def recommend_items(scorer, query, k=10):
    scores = scorer.score([query])[0]
    scores[query.history] = -np.inf
    scores[query.disliked] = -np.inf
    return np.argsort(-scores, kind="stable")[:k]
