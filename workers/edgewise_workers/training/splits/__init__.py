"""The splitter of each task type. A splitter takes a dataset and a seed, and returns None for too little data."""

from collections.abc import Callable
from functools import partial

from edgewise.data import Dataset
from edgewise_workers.training.protocol import DataSplit
from edgewise_workers.training.splits import edges, impressions, triples

SPLITTERS: dict[str, Callable[[Dataset, int], DataSplit | None]] = {
    "interactions": partial(edges.split_edges, edge_kind="interactions"),
    "citations": partial(edges.split_edges, edge_kind="citations"),
    "impressions": impressions.split_impressions,
    "triples": triples.split_triples,
}
