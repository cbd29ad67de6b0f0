"""The promotion gate on each task type, without new events."""

from dataclasses import fields, replace
from typing import NamedTuple

import pytest

from edgewise.schemas.model_settings import IGNORED_WHEN
from edgewise.storage.registry.model_version import ModelVersion
from edgewise_workers.promotion_gate import find_regression
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import TrainingResult, train_model
from edgewise_workers.training.protocol import ModelSettings
from unit.models.test_contract import build_dataset

NEWS_SETTINGS = {"word_vectors": "random", "epochs": 3}
GOOD_AND_BAD_SETTINGS = {
    "bigi": ({"epochs": 30}, {"epochs": 1, "start": "random", "learning_rate": 1e-9}),
    "voprec": (
        {"dimension": 16, "text_encoder": "tfidf"},
        {"dimension": 4, "solver": "skipgram", "walks": 1, "walk_length": 2, "text_weight": 0},
    ),
    "dkn": (
        NEWS_SETTINGS,
        NEWS_SETTINGS | {"epochs": 1, "learning_rate": 1e-9, "cues": False, "product": False},
    ),
    "kge": ({"epochs": 15, "dimension": 16}, {"epochs": 1, "dimension": 16, "learning_rate": 1e-9}),
}


class TrainedVersion(NamedTuple):
    settings: ModelSettings
    training: TrainingResult
    version: ModelVersion


def train_version(spec, requested_settings):
    settings = spec.settings(**requested_settings)
    training = train_model(spec, build_dataset(), settings)
    empty_version = ModelVersion(**{field.name: None for field in fields(ModelVersion)})
    version = replace(
        empty_version,
        name=spec.name,
        version=1,
        task_type=training.task_type,
        metrics=training.metrics,
        baseline_metrics=training.baseline_metrics,
        requested_settings=requested_settings,
        settings=training.final_fit.settings.model_dump(mode="json"),
    )
    return TrainedVersion(settings, training, version)


@pytest.mark.parametrize("model_name", GOOD_AND_BAD_SETTINGS)
def test_gate_holds_only_the_worse_version(model_name):
    spec = MODELS[model_name]
    good, bad = (train_version(spec, settings) for settings in GOOD_AND_BAD_SETTINGS[model_name])

    def run_gate(candidate, live_version):
        return find_regression(
            build_dataset(), spec, candidate.settings, candidate.training, live_version, load_artifact=None
        )

    assert "on the same split" in run_gate(bad, good.version)
    assert run_gate(good, bad.version) is None
    # Metrics from another split must not be used: the live settings are fitted on the new one.
    assert "on the same split" in run_gate(bad, replace(good.version, metrics={}, baseline_metrics={}))
    inflated_metrics = dict.fromkeys(good.version.metrics, 9.0)
    assert run_gate(good, replace(bad.version, metrics=inflated_metrics, baseline_metrics={})) is None


@pytest.mark.parametrize("model_name", MODELS)
def test_ignored_setting_conditions_refer_to_existing_settings(model_name):
    schema = MODELS[model_name].settings.model_json_schema()
    for setting, conditions in schema[IGNORED_WHEN].items():
        assert {setting}.union(*conditions) <= schema["properties"].keys()
