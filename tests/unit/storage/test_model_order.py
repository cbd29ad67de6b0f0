import pytest

from edgewise.storage.registry.model_order import order_by_capability
from edgewise.storage.registry.model_version import ModelVersion

PRIMARY_METRICS = {"interactions": "ndcg", "citations": "ndcg", "impressions": "auc", "triples": "mrr"}


def build_version(name, task_type="interactions", score=None, baseline=0.1, **fields):
    """Omitted fields are None, like those that schema 6 did not store."""
    metric = PRIMARY_METRICS[task_type]
    defaults = {
        "name": name,
        "version": 1,
        "sequence_number": 1,
        "has_base_models": name == "blend",
        "dimension": 0 if name == "popular" else 8,
        "capabilities": ["recommend", "similar"],
        "task_type": task_type,
        "metrics": {} if score is None else {metric: score, f"{metric}_margin": 0.02},
        "baseline_metrics": {} if score is None else {metric: baseline},
        "sizes": {"events": 10_000},
    }
    return ModelVersion(**dict.fromkeys(ModelVersion.__dataclass_fields__) | defaults | fields)


BIGI = build_version("bigi", score=0.3)
NEWS_SIZES = {"events": 10_000, "impressions": 5000}
PAPER_SIZES = {"events": 100, "citations": 5000}


@pytest.mark.parametrize(
    ("expected", "other"),
    [
        (BIGI, build_version("dkn", "impressions", 0.9, 0.5, sequence_number=2)),
        (
            BIGI,
            build_version("dkn", "impressions", 0.9, 0.5, sizes=NEWS_SIZES, catalog_task_type="interactions"),
        ),
        (build_version("dkn", "impressions", 0.6, 0.5, sizes=NEWS_SIZES), BIGI),
        (
            build_version("dkn", "impressions", 0.6, 0.5, sequence_number=0, catalog_task_type="impressions"),
            BIGI,
        ),
        (build_version("voprec", "citations", 0.2, sequence_number=2, sizes=PAPER_SIZES), BIGI),
        (BIGI, build_version("blend", score=0.2)),
        (BIGI, build_version("blend")),
        (build_version("blend", score=0.29), BIGI),
        (build_version("blend"), build_version("bigi")),
        (build_version("bigi", score=0.3, outperforms=["blend:1"]), build_version("blend", score=0.5)),
        (build_version("blend", score=0.2), build_version("bigi", score=0.3, outperformed_by=["blend:1"])),
        (
            build_version("blend", score=0.5, version=2),
            build_version("bigi", score=0.3, outperforms=["blend:1"]),
        ),
        (build_version("popular", score=0.1), build_version("bigi", score=0.05)),
        (build_version("popular", score=0.1), build_version("dkn", "impressions", 0.51, 0.5)),
        (build_version("popular", score=0.1), build_version("kge", "triples", 0.9)),
    ],
)
def test_default_model_has_the_best_validation_result_on_the_catalog_task(expected, other):
    for versions in ([expected, other], [other, expected]):
        assert order_by_capability(versions)["recommend"] == [expected, other]


def test_similarity_order_prefers_a_model_validated_on_citations():
    voprec = build_version("voprec", "citations", 0.2)
    order = order_by_capability([BIGI, voprec])
    assert (order["recommend"][0], order["similar"][0]) == (BIGI, voprec)
