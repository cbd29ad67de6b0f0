"""A new component needs only its class and one registry entry to be trained, stored and served."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from edgewise.data import Document
from edgewise.models.blend.arrays import take_rows
from edgewise.models.blend.components import CandidateGenerator, FeatureExtractor
from edgewise.models.blend.registry import COMPONENTS, ComponentSpec, list_base_models
from edgewise.scoring.scorer import UserQuery
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise_workers.trainers.blend import MODEL
from support.blend_data import create_indices, recommend_items, reload_weights, train_blend
from support.news_data import build_news_dataset

GROUP_COUNT = 60
ITEM_COUNT = 1200
QUERY = UserQuery(create_indices(7, 67))


@dataclass(frozen=True, eq=False)
class GroupFeatures(FeatureExtractor):
    item_groups: np.ndarray

    @classmethod
    def fit(cls, inputs):
        return cls(np.arange(len(inputs.dataset.items)) % GROUP_COUNT)

    def extract_features(self, context, item_indices):
        history_groups = take_rows(self.item_groups, context.query.history)
        return {"same_group": np.isin(take_rows(self.item_groups, item_indices), history_groups)}


class GroupGenerator(CandidateGenerator):
    def generate_candidates(self, context):
        first_items = context.query.history % GROUP_COUNT
        item_indices = first_items[:, None] + np.arange(0, ITEM_COUNT, GROUP_COUNT, dtype=np.int32)
        return [(item_indices, np.full(item_indices.shape, 0.1, np.float32))]


@pytest.fixture(scope="module")
def dataset():
    """Item n is in group n % GROUP_COUNT. The events are too sparse to reveal most of a group."""
    rng = np.random.default_rng(0)
    events = [
        (user_index, position * GROUP_COUNT + user_index % GROUP_COUNT, np.nan)
        for user_index in range(300)
        for position in rng.choice(ITEM_COUNT // GROUP_COUNT, 3, False)
    ]
    return build_news_dataset([Document()] * ITEM_COUNT, events)


@pytest.fixture(scope="module")
def default_result(dataset):
    return train_blend(dataset)


def register_component(monkeypatch, name, component_class):
    spec = ComponentSpec(f"{__name__}:{component_class.__name__}", ("interactions",))
    monkeypatch.setitem(COMPONENTS, name, spec)


def create_group_scorer():
    return VectorScorer(np.eye(GROUP_COUNT, dtype=np.float32)[np.arange(ITEM_COUNT) % GROUP_COUNT])


def test_registered_feature_extractor_is_trained_and_stored(dataset, default_result, monkeypatch):
    register_component(monkeypatch, "groups", GroupFeatures)
    result = train_blend(dataset)
    scorer = reload_weights(result.final_fit.scorer)
    assert "same_group" in scorer.ranker.feature_names
    assert result.metrics["ndcg"] > default_result.metrics["ndcg"]
    group_scores, other_scores = np.split(
        scorer.score([QUERY], np.r_[127:ITEM_COUNT:60, 128:ITEM_COUNT:60])[0], 2
    )
    assert group_scores.min() > other_scores.max()
    np.testing.assert_array_equal(scorer.score([QUERY]), result.final_fit.scorer.score([QUERY]))


def test_registered_candidate_generator_adds_candidates(dataset, default_result, monkeypatch):
    register_component(monkeypatch, "group-candidates", GroupGenerator)
    scorer = reload_weights(train_blend(dataset).final_fit.scorer)
    group_items = set(range(7, ITEM_COUNT, GROUP_COUNT))
    assert group_items <= set(scorer.retrieve_top_items(QUERY)[0])
    assert not group_items <= set(default_result.final_fit.scorer.retrieve_top_items(QUERY)[0])


def test_informative_base_model_is_kept(dataset):
    fit_result = train_blend(dataset, bigi=create_group_scorer()).final_fit
    assert fit_result.settings.kept == ("bigi",)
    assert (recommend_items(fit_result.scorer, QUERY) % GROUP_COUNT == 7).all()


def test_new_base_model_needs_only_registry_entry(dataset, monkeypatch):
    monkeypatch.setitem(COMPONENTS, "key2vec", COMPONENTS["bigi"]._replace(base_model="key2vec"))
    spec = replace(MODEL, base_models=list_base_models())
    fit_result = train_blend(dataset, spec, key2vec=create_group_scorer()).final_fit
    assert fit_result.settings.kept == ("key2vec",)
    assert (recommend_items(reload_weights(fit_result.scorer), QUERY) % GROUP_COUNT == 7).all()


def test_duplicate_feature_name_is_rejected(dataset, monkeypatch):
    register_component(monkeypatch, "groups", GroupFeatures)
    register_component(monkeypatch, "groups-again", GroupFeatures)
    with pytest.raises(ValueError, match=r"GroupFeatures repeats the feature names \['same_group'\]"):
        train_blend(dataset)
