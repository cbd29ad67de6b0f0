"""Training and the promotion gate with events that are dated in the future."""

from datetime import UTC, datetime, timedelta

import numpy as np

from edgewise.serving.artifacts import load_artifact
from edgewise.storage.graph import datasets
from edgewise.storage.registry import catalogs
from edgewise_workers import promotion_gate

START = datetime(2024, 3, 1, tzinfo=UTC)


def test_future_events_do_not_move_the_training_end_time(product, catalog):
    def post_impressions(*timestamps):
        rows = [
            {"user": f"u{index}", "at": timestamp.isoformat(), "shown": ["a", "b"], "clicked": ["a"]}
            for index, timestamp in enumerate(timestamps)
        ]
        product.send_request("POST", f"{catalog}/impressions", {"impressions": rows})

    future = datetime.now(UTC) + timedelta(hours=46)
    post_impressions(START - timedelta(hours=1), START, future, future + timedelta(hours=1))
    product.run_cli("train", catalog, "blend")
    version = catalogs.get_catalog(product.store, catalog).versions["blend"]
    end_time = load_artifact(product.store, version).scorer.tables.training_end_time
    assert 0 <= end_time - START.timestamp() < 30

    post_impressions(START + timedelta(hours=1))
    dataset = datasets.fetch_dataset(
        product.store, catalogs.get_catalog(product.store, catalog), entities=True
    )
    offsets = dataset.impressions.times - START.timestamp()
    assert offsets[:3].tolist() == [-3600, 0, 3600] and 3600 < offsets[3] < offsets[4] < 3630
    assert np.array_equal(np.sort(dataset.interactions.times), dataset.impressions.times)
    is_new = promotion_gate._find_new_impressions(dataset, dataset.impressions, version)
    assert is_new.tolist() == [False, False, True, False, False]
