"""Training in a process where gensim is not installed."""

import sys

import numpy as np
import pytest

from edgewise.data import Citations, Dataset, Document, Vocabulary
from edgewise.errors import Unsuited
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import train_model

PAPER_COUNT = 120


@pytest.fixture
def dataset(monkeypatch):
    """A citation graph, in a process where `import gensim` fails."""
    for name in {"gensim", *(name for name in sys.modules if name.startswith("gensim."))}:
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("trainer", "fasttext"):
        monkeypatch.delitem(sys.modules, f"edgewise_workers.trainers.key2vec.{name}", raising=False)
    sources = np.arange(PAPER_COUNT, dtype=np.int32).repeat(4)
    targets = (sources + np.tile(np.array([3, 6, 9, 12], np.int32), PAPER_COUNT)) % PAPER_COUNT
    return Dataset(
        Vocabulary([f"{index:03}" for index in range(PAPER_COUNT)]),
        np.ones(PAPER_COUNT, bool),
        citations=Citations(sources, targets),
        documents=[Document(f"topic{index % 3} method{index % 7}") for index in range(PAPER_COUNT)],
    )


@pytest.mark.parametrize(
    ("model_name", "settings"),
    [
        ("key2vec", {}),
        ("voprec", {"preset": "paper"}),
        ("voprec", {"solver": "skipgram"}),
        ("voprec", {"text_encoder": "doc2vec"}),
    ],
)
def test_model_that_requires_gensim_is_rejected_with_the_install_command(dataset, model_name, settings):
    with pytest.raises(Unsuited, match="edgewise install-gensim"):
        train_model(MODELS[model_name], dataset, MODELS[model_name].settings(**settings))


def test_voprec_trains_with_tfidf_and_logs_the_install_command(dataset, caplog):
    result = train_model(
        MODELS["voprec"], dataset, MODELS["voprec"].settings(dimension=8, structure_weight=0)
    )
    assert result.final_fit.settings.text_encoder == "tfidf"
    assert result.metrics["ndcg"] > result.baseline_metrics["ndcg"]
    assert "edgewise install-gensim" in caplog.text
