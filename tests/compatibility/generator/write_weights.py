"""Writes the weight fixtures and their expected outputs. Runs against the release only; see ../README.md."""

import json
from dataclasses import replace

import numpy as np
from edgewise.inference import weights
from edgewise.inference.blend.items import Advisor
from edgewise.inference.blend.ranker import Ranker
from edgewise.inference.bundle import Bundle
from edgewise.inference.vectors import VectorScorer
from edgewise_workers.models import MODELS
from edgewise_workers.models.blend.assembly import assemble, browsing_formula, formula
from edgewise_workers.models.blend.learning import learn
from edgewise_workers.models.blend.lessons import signal_names
from edgewise_workers.models.blend.schools import EdgeSchool, ListSchool
from edgewise_workers.trials import TRIALS

from compatibility import adapter, fixture_files
from compatibility.generator.dataset import create_dataset
from compatibility.generator.model_settings import SMALL_SETTINGS
from edgewise import graphs
from edgewise_workers import indexing
from edgewise_workers.training import train

PAPER = {"preset": "paper"}
#: Fixture name: (model, overrides of SMALL_SETTINGS).
VARIANTS = {
    **{model: (model, {}) for model in MODELS if model != "blend"},
    **{f"{model}-paper": (model, PAPER) for model in ("bigi", "kge", "key2vec", "voprec")},
    **{f"{model}-paper": (model, PAPER | {"sentence_dimension": 0}) for model in ("dkn", "glory")},
    **{f"kge-{method}": ("kge", {"method": method}) for method in ("transh", "transr", "transd")},
    "bigi-learned-users": ("bigi", {"user_input": "learned"}),
    "dkn-pretrained": ("dkn", {"word_vectors": "pretrained"}),
}
#: Blend task: (fixture name, base models with features, auxiliary model).
BLENDS = {
    "interactions": ("blend-histories", ["bigi", "text"], "bigi"),
    "citations": ("blend-papers", ["voprec", "text"], "voprec"),
    "impressions": ("blend-news", ["text"], "glory"),
}


def create_graph(dataset):
    """Return `dataset` as the training input. The last item is a placeholder."""
    items = graphs.Vocabulary([item["id"] for item in dataset.items])
    users = graphs.Vocabulary(sorted({event["user"] for event in dataset.events}))
    events = sorted(dataset.events, key=lambda event: (event["user"], event["at"]))
    heads, relations, tails = zip(*dataset.triples, strict=True)
    entities = graphs.Vocabulary(sorted({*heads, *tails}))
    relation_types = graphs.Vocabulary(sorted(set(relations)))
    impressions = [
        (record["at"].timestamp(), users.row[record["user"]], record["shown"], record["clicked"])
        for record in dataset.impressions
    ]
    documents = [
        graphs.Document(
            *(item[field] for field in ("title", "text", "authors", "categories")),
            [graphs.Mention(entity["id"], entity["surfaces"]) for entity in item["entities"]],
        )
        for item in dataset.items
    ]
    return graphs.Subgraph(
        items,
        np.arange(len(items)) < len(items) - 1,
        graphs.Interactions(
            users,
            users.rows(event["user"] for event in events),
            items.rows(event["item"] for event in events),
            np.ones(len(events), np.float32),
            np.array([event["at"].timestamp() for event in events]),
        ),
        graphs.Citations(*map(items.rows, zip(*dataset.citations, strict=True))),
        [*documents[:-1], graphs.Document()],
        knowledge=graphs.Knowledge(
            entities,
            relation_types,
            entities.rows(heads),
            relation_types.rows(relations),
            entities.rows(tails),
        ),
        impressions=graphs.Impressions.of(sorted(impressions), items),
        published=np.array([item["published_at"].timestamp() for item in dataset.items]),
    )


def train_model(graph, model, overrides):
    return train(MODELS[model], graph, MODELS[model].settings(**SMALL_SETTINGS[model] | overrides)).fitted


def create_blend_variants(graph, task, scorers):
    """Yield (name suffix, scorer) for each ranking mode.

    The trainer selects the mode and the base models on validation data, so this calls its steps directly.
    """
    _, base_models, auxiliary_model = BLENDS[task]
    base_scorers = {model: scorers[model] for model in base_models}
    settings = MODELS["blend"].settings(**SMALL_SETTINGS["blend"])
    split = TRIALS[task](graph, 0)
    training_scorer = assemble(split.train, task, base_scorers, 0, None)
    feature_names = signal_names(training_scorer)
    builder_class = ListSchool if task == "impressions" else EdgeSchool
    builder = builder_class(split, training_scorer, settings, lambda fraction: None)
    ranker = learn(builder.folds, feature_names, feature_names, settings.units, 0).ranker
    learned = replace(assemble(graph, task, base_scorers, 0, None), ranker=ranker)
    plain = assemble(graph, task, {}, 0, None)
    if task == "impressions":
        names = [name for name in feature_names if name != "offered"]
        folds = builder.browsing_folds(names, settings)
        learned = replace(learned, browser=learn(folds, names, names, settings.units, 0).ranker)
        plain = replace(plain, browser=browsing_formula(signal_names(plain)))
        yield "auxiliary", replace(learned, advisor=Advisor(scorers["dkn"], 0.3))
    yield "learned", learned
    yield "formula", replace(plain, ranker=formula(plain, signal_names(plain)))
    auxiliary = Advisor(scorers[auxiliary_model], 5.0, alone=True)
    yield "single", replace(plain, ranker=Ranker.formula({}), advisor=auxiliary)
    # A learned ranker omits the features that were constant in training. This one stores every feature name.
    coefficients = dict(zip(feature_names, np.linspace(0.05, 0.5, len(feature_names)), strict=True))
    yield "all-features", replace(learned, ranker=Ranker.formula(coefficients))


def create_indexed_artifact(item_count=1500):
    """Return imported vectors with an IVF index."""
    vectors = graphs.unit_rows(np.random.default_rng(0).normal(size=(item_count, 4)).astype(np.float32))
    item_ids = [f"i{index:04}" for index in range(item_count)]
    graph = graphs.Subgraph(graphs.Vocabulary(item_ids), np.ones(item_count, bool))
    scorer = VectorScorer(vectors)
    return Bundle(item_ids, graph.listed, graph.popularity, scorer, True, indexing.index(scorer, graph, None))


def create_artifacts():
    graph = create_graph(create_dataset(item_count=60))
    scorers = {}

    def create_artifact(scorer, stores_user_vectors=False):
        return Bundle(list(graph.items.ids), graph.listed, graph.popularity, scorer, stores_user_vectors)

    for name, (model, overrides) in VARIANTS.items():
        fitted = train_model(graph, model, overrides)
        scorers[name] = fitted.scorer
        yield name, create_artifact(fitted.scorer, fitted.user_vectors is not None)
    for task, (name, _, _) in BLENDS.items():
        for suffix, scorer in create_blend_variants(graph, task, scorers):
            yield f"{name}-{suffix}", create_artifact(scorer.blank())
    without_text = replace(
        graph, documents=[], impressions=graphs.Impressions(), citations=graphs.Citations()
    )
    yield "blend-histories-without-text", create_artifact(train_model(without_text, "blend", {}).scorer)
    yield "imported-with-index", create_indexed_artifact()


def write_fixture(name, artifact):
    data = weights.dumps(artifact)
    fixture_files.write_weights(name, data)
    objects = fixture_files.read_stored_objects(data)
    outputs = json.dumps(adapter.compute_outputs(data), default=np.ndarray.tolist)
    expected = {
        "uses_sentence_encoder": any(stored["fields"].get("encoder", {}).get("json") for stored in objects),
        "outputs": json.loads(outputs, parse_float=lambda text: round(float(text), 6)),
    }
    fixture_files.write_json(f"weights/{name}.json", expected, indent=None)
    print(name, len(data), flush=True)
    return {stored["kind"] for stored in objects}


if __name__ == "__main__":
    fixture_files.WEIGHTS_DIRECTORY.mkdir(parents=True, exist_ok=True)
    kinds = {kind for name, artifact in create_artifacts() for kind in write_fixture(name, artifact)}
    fixture_files.write_json("weight-kinds.json", sorted(weights.KINDS))
    assert kinds == weights.KINDS.keys(), f"No fixture has the kinds {weights.KINDS.keys() - kinds}"
