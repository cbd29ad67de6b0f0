"""The torch models on CUDA, compared with the CPU. These tests are skipped on a host without a GPU."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from edgewise.errors import Diverged
from edgewise.models import serialization
from edgewise.scoring.scorer import UserQuery
from edgewise.text import sentence_encoder
from edgewise_workers.trainers import MODELS
from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.network import BigiNetwork
from edgewise_workers.trainers.bigi.softmax_loss import estimate_log_partitions
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext
from support import news_data

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device"),
    # torch only warns about an operation that has no deterministic implementation.
    pytest.mark.filterwarnings("error:.*determinis"),
]
CPU, CUDA = torch.device("cpu"), torch.device("cuda")
PRESETS = ["default", "paper"]


def create_matrix(user_count, item_count, density):
    cells = np.random.default_rng(0).random((user_count, item_count)) < density
    cells[0, :] = cells[:, 0] = True
    return csr_array(cells.astype(np.float32))


def fit_model(model_name, **overrides):
    defaults = {"epochs": 2} if model_name == "bigi" else {"epochs": 2, "word_vectors": "random"}
    settings = MODELS[model_name].settings.model_validate(defaults | overrides)
    return MODELS[model_name].fit(news_data.generate_varied_dataset(), settings, TrainingContext())


def compute_scores(fit_result):
    scorer = serialization.deserialize_weights(serialization.serialize_weights(fit_result.scorer))
    return scorer.score([UserQuery(np.array(history, np.int32)) for history in ([5, 7, 30], [9])])


class TransferCounter(TorchDispatchMode):
    """Counts the tensor copies between host and device."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if operation is torch.ops.aten._to_copy.default and result.device != args[0].device:
            self.count += 1
        return result


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("model_name", ["bigi", "dkn", "glory"])
def test_fit_uses_the_gpu_and_is_reproducible(model_name, preset):
    torch.cuda.reset_peak_memory_stats()
    allocated = torch.cuda.memory_allocated()
    first, second = (compute_scores(fit_model(model_name, preset=preset)) for _ in range(2))
    assert torch.cuda.max_memory_allocated() > allocated
    assert first.std() > 0
    np.testing.assert_array_equal(first, second)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("model_name", ["dkn", "glory"])
def test_news_fit_matches_the_cpu(model_name, preset, monkeypatch):
    # Dropout is the only random operation that uses the generator of the device.
    actual = compute_scores(fit_model(model_name, preset=preset, dropout=0))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    expected = compute_scores(fit_model(model_name, preset=preset, dropout=0))
    # A constant offset has no gradient under the softmax loss, so Adam amplifies its rounding errors.
    np.testing.assert_allclose(actual - actual.mean(), expected - expected.mean(), atol=0.02 * expected.std())


@pytest.mark.parametrize("overrides", [{}, {"hops": 3, "layers": 2}, {"preset": "paper", "dropout": 0}])
def test_bigi_losses_and_gradients_match_the_cpu(overrides):
    def run_step(device):
        torch.manual_seed(0)
        network = BigiNetwork(
            BipartiteGraph(create_matrix(600, 50, 0.1), device), BigiSettings(dimension=16, **overrides)
        )
        torch.nn.init.normal_(network.infomax.discriminator)
        losses = next(network.to(device).iterate_losses())
        return losses, torch.autograd.grad(losses["loss"], list(network.parameters()))

    assert_close(run_step(CUDA), run_step(CPU), check_device=False, rtol=1e-3, atol=1e-5)


def test_sampled_negatives_give_an_unbiased_partition_function():
    torch.manual_seed(0)
    user_items = create_matrix(600, 200, 0.1)[1:]
    users, items = 2 * normalize(torch.randn(599, 4)), normalize(torch.randn(200, 4))
    expected = ((users @ items.T).exp() * torch.as_tensor(1 - user_items.toarray())).sum(1)
    inputs = users.to(CUDA), items.to(CUDA), torch.zeros(200, device=CUDA)
    estimates = torch.stack(
        [estimate_log_partitions(*inputs, user_items, 60).exp() for _ in range(400)]
    ).cpu()
    assert estimates.std(0).min() > 0
    assert_close(estimates.mean(0), expected, rtol=0.05, atol=0)


def test_repeated_products_do_not_upload_the_graph():
    graph = BipartiteGraph(create_matrix(60, 50, 0.1), CUDA)
    vectors = torch.ones(50, 4, device=CUDA, requires_grad=True)
    counts = []
    for _ in range(2):
        with TransferCounter() as counter:
            (graph.items.mean @ (graph.users.mean @ vectors)).sum().backward()
        counts.append(counter.count)
    assert counts[0] > 0
    assert counts[1] == 0


def test_transfer_count_does_not_depend_on_the_number_of_user_groups():
    counts = []
    for user_count in (600, 10_000):
        users, items = torch.randn(user_count, 8, device=CUDA), torch.randn(200, 8, device=CUDA)
        with TransferCounter() as counter:
            estimate_log_partitions(users, items, items[:, 0], create_matrix(user_count, 200, 0.05), 40)
        counts.append(counter.count)
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("model_name", ["dkn", "glory"])
def test_news_training_learns_topics(model_name):
    assert (
        news_data.train_news_model(model_name, news_data.generate_topical_dataset("words")).metrics["auc"]
        > 0.9
    )


def test_bigi_training_learns_topics():
    result = train_model(
        MODELS["bigi"], news_data.generate_topical_dataset("words"), BigiSettings(dimension=16, negatives=64)
    )
    assert result.metrics["recall"] > 2 * result.baseline_metrics["recall"]


@pytest.mark.parametrize("model_name", ["bigi", "dkn", "glory"])
def test_divergence_is_reported_and_leaves_the_device_usable(model_name):
    overrides = {"negatives": 16, "epochs": 4}
    with pytest.raises(Diverged):
        fit_model(model_name, learning_rate=1e30, **overrides)
    assert np.isfinite(compute_scores(fit_model(model_name, **overrides))).all()


def test_fit_restarts_on_the_cpu_when_the_gpu_is_out_of_memory(monkeypatch, caplog):
    # The first fit allocates cuBLAS's workspace, so that the device check passes under the limit.
    fit_model("bigi")
    limit_bytes = torch.cuda.memory_reserved() + 2**22
    torch.cuda.set_per_process_memory_fraction(limit_bytes / torch.cuda.mem_get_info()[1])
    try:
        actual = compute_scores(fit_model("bigi", dimension=1024))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Restarting the fit on the CPU" in caplog.text
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    np.testing.assert_array_equal(actual, compute_scores(fit_model("bigi", dimension=1024)))


def test_sentence_vectors_match_the_cpu(tmp_path):
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "graph", "news", "model"]
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(tmp_path)
    config = BertConfig(vocab_size=len(tokens), hidden_size=24, num_hidden_layers=1, intermediate_size=32)
    BertModel(config).save_pretrained(tmp_path)
    texts = ["graph", "news model graph", "model " * 100]
    expected = SentenceTransformer(str(tmp_path), device="cpu").encode(texts, normalize_embeddings=True)
    torch.cuda.reset_peak_memory_stats()
    allocated = torch.cuda.memory_allocated()
    actual = sentence_encoder.encode_texts(str(tmp_path), [*texts, ""])
    assert torch.cuda.max_memory_allocated() > allocated
    np.testing.assert_allclose(actual, [*expected, np.zeros(24)], atol=1e-3)
