"""Measures the validation MRR of PyKEEN's TransE as a function of its training CPU time."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory

type Triple = tuple[str, str, str]


def measure_pykeen_curve(
    train_triples: Sequence[Triple],
    validation_triples: Sequence[Triple],
    seconds: float,
    check_count: int = 6,
    dimension: int = 128,
    norm: int = 2,
    loss: str = "crossentropy",
    loss_settings: dict[str, Any] | None = None,
    negative_count: int = 8,
    sampler: str = "basic",
    learning_rate: float = 0.003,
    batch_size: int = 512,
    use_inverse_triples: bool = False,
    normalize_entities: bool = False,
) -> Iterator[tuple[int, float, float]]:
    """Yield the epoch count, CPU seconds and MRR `check_count` times in about `seconds`, excluding evaluation."""
    torch.set_num_threads(1)
    train_factory = TriplesFactory.from_labeled_triples(
        np.array(train_triples), create_inverse_triples=use_inverse_triples
    )
    validation_factory = TriplesFactory.from_labeled_triples(
        np.array(validation_triples),
        entity_to_id=train_factory.entity_to_id,
        relation_to_id=train_factory.relation_to_id,
    )
    model = TransE(
        triples_factory=train_factory,
        embedding_dim=dimension,
        scoring_fct_norm=norm,
        loss=loss,
        loss_kwargs=loss_settings,
        random_seed=0,
        **({} if normalize_entities else {"entity_constrainer": None}),
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=train_factory,
        optimizer=torch.optim.Adam(model.parameters(), lr=learning_rate, fused=True),
        negative_sampler=sampler,
        negative_sampler_kwargs={"num_negs_per_pos": negative_count},
        automatic_memory_optimization=False,
    )
    epoch_count = 0
    cpu_seconds = 0.0
    additional_epochs = 2
    for check_number in range(1, check_count + 1):
        while cpu_seconds < seconds * (check_number - 0.2) / check_count:
            start = time.process_time()
            loop.train(
                train_factory,
                epoch_count + additional_epochs,
                batch_size,
                continue_training=epoch_count > 0,
                use_tqdm=False,
            )
            cpu_seconds += time.process_time() - start
            epoch_count += additional_epochs
            additional_epochs = max(1, round(seconds / check_count / (cpu_seconds / epoch_count) / 2))
        result = RankBasedEvaluator().evaluate(
            model,
            validation_factory.mapped_triples,
            32,
            use_tqdm=False,
            additional_filter_triples=[train_factory.mapped_triples],
        )
        yield epoch_count, cpu_seconds, result.get_metric("both.pessimistic.inverse_harmonic_mean_rank")
