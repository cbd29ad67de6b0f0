"""BiGI's components, compared with hand-computed values and with dense implementations of the paper's equations."""

import math

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import leaky_relu, normalize
from torch.testing import assert_close

from edgewise_workers.trainers.bigi import BigiSettings
from edgewise_workers.trainers.bigi.bipartite import BipartiteGraph
from edgewise_workers.trainers.bigi.encoder import BipartiteEncoder, NodeEmbeddings, TwoHopAggregator
from edgewise_workers.trainers.bigi.infomax import (
    InfomaxLoss,
    SubgraphAttention,
    compute_global_representation,
)
from edgewise_workers.trainers.bigi.margin_loss import MarginRankingMlp, sample_negative_pairs
from edgewise_workers.trainers.bigi.network import BigiNetwork
from edgewise_workers.trainers.bigi.softmax_loss import compute_softmax_loss, estimate_log_partitions
from edgewise_workers.trainers.bigi.spectral import compute_singular_subspace


@pytest.fixture(autouse=True)
def seed_torch() -> None:
    torch.manual_seed(0)


def build_graph(matrix: object) -> BipartiteGraph:
    return BipartiteGraph(csr_array(np.array(matrix, np.float32)))


def generate_graph(user_count: int, item_count: int, density: float) -> BipartiteGraph:
    matrix = np.random.default_rng(0).random((user_count, item_count)) < density
    diagonal = np.arange(max(user_count, item_count))
    matrix[diagonal % user_count, diagonal % item_count] = True
    return build_graph(matrix)


def to_dense(graph: BipartiteGraph) -> Tensor:
    return torch.as_tensor(graph.user_items.toarray())


def create_column(*values: float) -> Tensor:
    return torch.tensor(values)[:, None]


def create_indices(*values: int) -> np.ndarray:
    return np.array(values, np.int32)


def assert_same_value_and_gradients(actual: Tensor, expected: Tensor, inputs: list[Tensor]) -> None:
    assert_close(actual, expected)
    for actual_gradient, expected_gradient in zip(
        torch.autograd.grad(actual, inputs), torch.autograd.grad(expected, inputs), strict=True
    ):
        assert expected_gradient.any()
        assert_close(
            actual_gradient, expected_gradient, rtol=1e-3, atol=1e-4 * float(expected_gradient.abs().max())
        )


#: User 0 has items 0 and 1; user 1 has item 1.
TINY_MATRIX = [[1, 1], [0, 1]]


def test_aggregator_matches_hand_computed_values() -> None:
    graph = build_graph(TINY_MATRIX)
    aggregator = TwoHopAggregator(1, slope=0.1)
    aggregator.load_state_dict(
        {"w1": create_column(2.0), "w2": create_column(3.0), "w3": create_column(1.0, 10.0)}
    )
    # Q U = (1, -1), so H1 = (2, -0.2). P H1 = (0.9, -0.2), so H2 = (2.7, -0.06). Then add 10 U.
    assert_close(aggregator(create_column(1.0, -3.0), graph.users, graph.items), create_column(12.7, -30.06))


def test_local_and_global_representations_match_hand_computed_values() -> None:
    attention = SubgraphAttention(1, hop_count=1)
    attention.load_state_dict({"w_user": create_column(math.log(3)), "w_item": create_column(1.0)})
    embeddings = NodeEmbeddings(users=create_column(1.0, 2.0), items=create_column(0.0, 1.0))
    # Weights are 3^(u v). User 0 gives its items 1/4 and 3/4; item 1 gives its users 1/4 and 3/4.
    expected = torch.tensor([[1 + 0.75, 0 + 1.0], [1 + 0.75, 1 + 1.75], [2 + 1.0, 1 + 1.75]])
    assert_close(attention(embeddings, build_graph(TINY_MATRIX), create_indices(0, 1, 2)), expected.sigmoid())
    assert_close(compute_global_representation(embeddings), torch.tensor([1.5, 0.5]).sigmoid())


def test_infomax_and_margin_losses_match_hand_computed_values() -> None:
    infomax = InfomaxLoss(1, hop_count=1)
    infomax.discriminator.data = 2 * math.log(3) * torch.tensor([[1.0, 0], [0, 0]])
    # The discriminator gives the real edge 9/10 and the corrupted one 3/4.
    loss = infomax(torch.tensor([[2.0, 5]]), torch.tensor([[1.0, 7]]), global_representation=torch.ones(2))
    assert loss.item() == pytest.approx(-(math.log(9 / 10) + math.log(1 / 4)) / 2)

    mlp = MarginRankingMlp(BigiSettings(preset="paper", dimension=2))
    mlp.hidden.weight.data, mlp.hidden.bias.data = torch.eye(2).repeat(1, 2), torch.zeros(2)
    mlp.output.weight.data = torch.tensor([[1.0, 0]])
    embeddings = NodeEmbeddings(torch.tensor([[1.0, 0], [-3, 0]]), torch.tensor([[1.0, 0], [0.9, 0]]))
    # The edge scores 2. With the other user it scores -0.2, and with the other item 1.9, a violation of 0.2.
    assert mlp(
        embeddings, (create_indices(0), create_indices(0)), (create_indices(1, 0), create_indices(0, 1))
    ).item() == pytest.approx(0.1, abs=1e-6)


def encode_dense(encoder: BipartiteEncoder, matrix: Tensor) -> NodeEmbeddings:
    p, q = normalize(matrix, p=1), normalize(matrix.T, p=1)

    def aggregate(
        aggregator: TwoHopAggregator, inputs: Tensor, adjacency: Tensor, reverse_adjacency: Tensor
    ) -> Tensor:
        h1 = leaky_relu(reverse_adjacency @ inputs @ aggregator.w1, aggregator.slope)
        h2 = leaky_relu(adjacency @ h1 @ aggregator.w2, aggregator.slope)
        return torch.cat([h2, inputs], dim=1) @ aggregator.w3

    u, v = (
        p @ encoder.item_embeddings if encoder.user_embeddings is None else encoder.user_embeddings,
        encoder.item_embeddings,
    )
    for layer in encoder.layers:
        u, v = aggregate(layer.user_aggregator, u, p, q), aggregate(layer.item_aggregator, v, q, p)
    return NodeEmbeddings(u, v)


def compute_local_dense(attention: SubgraphAttention, embeddings: NodeEmbeddings, matrix: Tensor) -> Tensor:
    """Return the local representations of all edges."""
    u, v = embeddings
    is_neighbor = torch.linalg.matrix_power(matrix @ matrix.T, attention.hop_count // 2) @ matrix > 0
    logits = ((u @ attention.w_user) @ (v @ attention.w_item).T).masked_fill(~is_neighbor, -1e9)
    users, items = matrix.nonzero().T
    halves = (logits.softmax(1) @ v + u)[users], (logits.softmax(0).T @ u + v)[items]
    return torch.cat(halves, dim=1).sigmoid()


@pytest.mark.parametrize(("hops", "user_input"), [(1, "learned"), (3, "learned"), (1, "history")])
def test_paper_step_matches_dense_reference(
    hops: int, user_input: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    graph = generate_graph(14, 11, 0.12)
    corrupted = graph.corrupt_edges(0.1, np.random.default_rng(1))
    monkeypatch.setattr(BipartiteGraph, "corrupt_edges", lambda *_: corrupted)
    # Deterministic negatives make the loss independent of the order of the batch.
    monkeypatch.setattr(
        "edgewise_workers.trainers.bigi.network.sample_negative_pairs",
        lambda graph, users, items, rng: (np.r_[13 - users, users], np.r_[items, 10 - items]),
    )
    settings = BigiSettings(preset="paper", dimension=6, dropout=0, hops=hops, user_input=user_input)
    network = BigiNetwork(graph, settings)
    torch.nn.init.normal_(network.infomax.discriminator, std=5)
    (losses,) = network.iterate_losses()

    matrix = to_dense(graph)
    corrupted_matrix = to_dense(corrupted)
    mlp = network.mlp
    u, v = embeddings = encode_dense(network.encoder, matrix)
    g = torch.cat([u.mean(0).sigmoid(), v.mean(0).sigmoid()])
    b = network.infomax.discriminator / 12
    real_probabilities = (
        compute_local_dense(network.infomax.attention, embeddings, matrix) @ b @ g
    ).sigmoid()
    corrupted_probabilities = (
        compute_local_dense(
            network.infomax.attention, encode_dense(network.encoder, corrupted_matrix), corrupted_matrix
        )
        @ b
        @ g
    ).sigmoid()
    infomax = -(real_probabilities.log().sum() + (1 - corrupted_probabilities).log().sum()) / (
        len(real_probabilities) + len(corrupted_probabilities)
    )
    pairs = torch.cat([u[:, None].expand(14, 11, 6), v[None].expand(14, 11, 6)], dim=2)
    scores = mlp.output(leaky_relu(mlp.hidden(pairs), 0.1)).squeeze(2)
    ranking = (0.3 + torch.stack([scores.flip(0), scores.flip(1)]) - scores).relu()[:, matrix > 0].mean()

    assert_close((losses["infomax"], losses["ranking"]), (infomax, ranking))
    assert_same_value_and_gradients(losses["loss"], 0.3 * infomax + 0.7 * ranking, list(network.parameters()))


def test_linear_encoder_matches_dense_reference() -> None:
    graph = generate_graph(14, 11, 0.12)
    encoder = BipartiteEncoder(14, 11, BigiSettings(dimension=6, layers=2))
    actual, expected = (
        torch.cat(embeddings).sin().sum()
        for embeddings in (encoder(graph), encode_dense(encoder, to_dense(graph)))
    )
    assert_same_value_and_gradients(actual, expected, list(encoder.parameters()))


def test_softmax_loss_matches_dense_reference() -> None:
    graph = generate_graph(600, 30, 0.3)
    hidden = graph.select_edges(np.random.default_rng(1).random(len(graph)) < 0.4)
    u, v = torch.randn(600, 5, requires_grad=True), torch.randn(30, 5, requires_grad=True)
    matrix = to_dense(graph)
    odds = (normalize(u) @ normalize(v).T / 0.2).exp() / matrix.sum(0) ** 0.3
    probabilities = odds / (odds + (odds * (1 - matrix)).sum(1, keepdim=True))
    weights = to_dense(hidden) / matrix.sum(1, keepdim=True).sqrt()
    expected = -(weights * probabilities.log()).sum() / weights.sum()
    actual = compute_softmax_loss(
        NodeEmbeddings(u, v), graph, hidden, BigiSettings(temperature=0.2, popularity=0.3)
    )
    assert_same_value_and_gradients(actual, expected, [u, v])


def test_sampled_partition_function_is_unbiased() -> None:
    graph = generate_graph(8, 200, 0.1)
    users, items = 3 * normalize(torch.randn(8, 4) + 1), normalize(torch.randn(200, 4))
    exact = ((users @ items.T).exp() * (1 - to_dense(graph))).sum(1)
    estimates = torch.stack(
        [
            estimate_log_partitions(users, items, torch.zeros(200), graph.user_items, 40).exp()
            for _ in range(300)
        ]
    )
    assert estimates.std(0).min() > 0
    assert_close(estimates.mean(0), exact, rtol=0.04, atol=0)


def test_corruption_flips_edges_and_non_edges_at_same_rate() -> None:
    graph = generate_graph(300, 200, 0.3)
    matrix, corrupted = to_dense(graph), to_dense(graph.corrupt_edges(0.1, np.random.default_rng(1)))
    assert set(corrupted.unique().tolist()) == {0, 1}
    assert 1 - corrupted[matrix == 1].mean() == pytest.approx(0.1, abs=0.01)
    assert corrupted[matrix == 0].mean() == pytest.approx(0.1, abs=0.01)


def test_negative_pair_replaces_one_endpoint_and_is_not_an_edge() -> None:
    graph = generate_graph(30, 20, 0.15)
    users, items = sample_negative_pairs(graph, *graph.endpoints, np.random.default_rng(0))
    assert np.array_equal(items[: len(graph)], graph.endpoints[1])
    assert np.array_equal(users[len(graph) :], graph.endpoints[0])
    assert not graph.user_items[users, items].any()


def test_spectral_initialization_spans_communities_not_isolated_pairs() -> None:
    matrix = torch.block_diag(torch.ones(20, 10), torch.ones(20, 10), torch.eye(30))
    basis = compute_singular_subspace(build_graph(matrix.numpy()), torch.randn(50, 2))
    assert basis[:20].square().sum() == pytest.approx(2, abs=0.01)
