"""The split of interactions into training data and holdouts."""

import numpy as np

from edgewise.data import Dataset, Interactions, Vocabulary
from edgewise_workers.training.splits.edges import split_edges


def test_edge_split_holds_out_latest_events_in_disjoint_holdouts():
    user_indices = np.repeat(np.arange(100, dtype=np.int32), 10)
    item_indices = np.tile(np.arange(10, dtype=np.int32), 100)
    users = Vocabulary(list(map(str, range(100))))
    events = Interactions(
        users, user_indices, item_indices, np.ones(1000, np.float32), item_indices.astype(float)
    )
    split = split_edges(Dataset(Vocabulary(list("abcdefghij")), np.ones(10, bool), events), 0, "interactions")
    assert set(split.train.interactions.item_indices) == set(range(8))
    held_out = split.validation_holdout.relevant + split.test_holdout.relevant
    assert held_out.toarray().tolist() == [[0] * 8 + [1, 1]] * 100
