"""Serializes dataclasses of arrays as safetensors, with their structure as JSON. Nothing is pickled."""

import json
from dataclasses import fields, is_dataclass
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
from safetensors.numpy import load, save
from scipy.sparse import csr_array

from edgewise.data.arrays import require_finite
from edgewise.errors import Conflict
from edgewise.models.blend.registry import COMPONENTS, get_component_kind
from edgewise.models.stored_object import StoredObject
from edgewise.models.weights_migration import migrate_format_1

WEIGHTS_FORMAT = 2
_NEWER_RELEASE_MESSAGE = "A newer Edgewise trained this model version. Upgrade Edgewise, or train again."

#: The classes that weights can contain, besides the blend's components, by kind. Renaming a kind needs a migration.
CLASS_PATHS = {
    "artifact": "edgewise.models.artifact:ModelArtifact",
    "ivf-index": "edgewise.scoring.ivf_index:IvfIndex",
    "popularity": "edgewise.models.popular.scorer:PopularityScorer",
    "bigi": "edgewise.models.bigi.scorer:EncoderScorer",
    "bigi-pairs": "edgewise.models.bigi.scorer:MlpScorer",
    "bigi-users": "edgewise.models.bigi.scorer:UserEncoder",
    "blend": "edgewise.models.blend.scorer:BlendScorer",
    "blend-activity": "edgewise.models.blend.activity:ActivityStatistics",
    "blend-auxiliary": "edgewise.models.blend.auxiliary:AuxiliaryScorer",
    "blend-decayed-counts": "edgewise.models.blend.activity:DecayedCounts",
    "blend-embedding-space": "edgewise.models.blend.embeddings:EmbeddingSpace",
    "blend-item-tables": "edgewise.models.blend.item_tables:ItemTables",
    "blend-neighbor-table": "edgewise.models.blend.neighbor_table:NeighborTable",
    "blend-quantized-matrix": "edgewise.models.blend.embeddings:QuantizedMatrix",
    "blend-ranker": "edgewise.models.blend.ranker:Ranker",
    "blend-sentence-embeddings": "edgewise.models.blend.embeddings:SentenceEmbeddings",
    "blend-tfidf": "edgewise.models.blend.tfidf:TfidfModel",
    "dkn": "edgewise.models.dkn.scorer:DknScorer",
    "dkn-kcnn": "edgewise.models.dkn.network:Kcnn",
    "dkn-network": "edgewise.models.dkn.network:DknNetwork",
    "dkn-pair-mlp": "edgewise.models.dkn.network:PairMlp",
    "glory": "edgewise.models.glory.scorer:GloryScorer",
    "glory-entity-encoder": "edgewise.models.glory.network:EntityEncoder",
    "glory-gated-graph": "edgewise.models.glory.network:GatedGraphNetwork",
    "glory-network": "edgewise.models.glory.network:GloryNetwork",
    "key2vec": "edgewise.models.key2vec.scorer:Key2VecScorer",
    "knowledge": "edgewise.models.kge.scorer:KnowledgeScorer",
    "tfidf-index": "edgewise.text.tfidf:TfidfIndex",
    "news-linear-term": "edgewise.models.news.linear_features:LinearTerm",
    "news-entity-table": "edgewise.models.news.embedders:EntityTable",
    "news-content-embedder": "edgewise.models.news.embedders:ContentEmbedder",
    "news-preprocessor": "edgewise.models.news.articles:ArticlePreprocessor",
    "news-linear": "edgewise.models.news.layers:Linear",
    "news-neighbor-table": "edgewise.models.news.neighbors:NeighborTable",
    "news-vector-layout": "edgewise.models.news.vector_layout:VectorLayout",
    "news-attention-pooling": "edgewise.models.news.layers:AttentionPooling",
    "news-projection": "edgewise.models.news.input_embeddings:PcaProjection",
    "news-self-attention": "edgewise.models.news.layers:SelfAttentionEncoder",
    "news-word-embedder": "edgewise.models.news.embedders:WordEmbedder",
    "voprec": "edgewise.models.voprec.scorer:VoprecScorer",
    "key2vec-frequencies": "edgewise.models.key2vec.corpus_statistics:DocumentFrequencies",
    "key2vec-corpus-statistics": "edgewise.models.key2vec.corpus_statistics:CorpusStatistics",
    "key2vec-embeddings": "edgewise.models.key2vec.embeddings:PhraseEmbeddings",
    "sentences": "edgewise.text.sentence_encoder:SentenceScorer",
    "translations": "edgewise.models.kge.translations:TranslationParameters",
    "vectors": "edgewise.scoring.vector_scorer:VectorScorer",
}


def serialize_weights(value: object) -> bytes:
    """Serialize a dataclass whose fields are arrays, CSR matrices, JSON values, dataclasses or dicts of dataclasses.

    Raises:
        Diverged: An array contains a value that is not finite.
    """
    kind_by_path = {path: kind for kind, path in _get_class_paths().items()}
    tensors: dict[str, np.ndarray] = {}
    root = _encode_node(value, tensors, kind_by_path)
    layout = json.dumps({"format": WEIGHTS_FORMAT, "root": root}, allow_nan=False)
    return save({**tensors, "layout": np.frombuffer(layout.encode(), np.uint8)})


def deserialize_weights(data: bytes) -> Any:
    """Return the object that `serialize_weights` stored, in this or an earlier release.

    Raises:
        Conflict: The weights have a newer format, or a kind or field that this release does not define.
    """
    tensors = load(data)
    layout = json.loads(tensors["layout"].tobytes())
    if layout["format"] > WEIGHTS_FORMAT:
        raise Conflict(_NEWER_RELEASE_MESSAGE)
    root = _decode_node(layout["root"], tensors)
    if layout["format"] == 1:
        root = migrate_format_1(root)
    return _instantiate_object(root)


def _get_class_paths() -> dict[str, str]:
    return CLASS_PATHS | {get_component_kind(name): spec.class_path for name, spec in COMPONENTS.items()}


def _encode_node(value: Any, tensors: dict[str, np.ndarray], kind_by_path: dict[str, str]) -> dict[str, Any]:
    """Return the layout node of `value`, and add its arrays to `tensors`."""

    def encode_child(child: Any) -> dict[str, Any]:
        return _encode_node(child, tensors, kind_by_path)

    if isinstance(value, np.ndarray):
        require_finite(value)
        if value.ndim == 2:
            # Placeholders have zero vectors and can far outnumber items, so mostly zero matrices omit those rows.
            row_mask = value.any(axis=1)
            if 2 * row_mask.sum() < len(value):
                return {"rows": encode_child(row_mask), "values": encode_child(value[row_mask])}
        name = str(len(tensors))
        tensors[name] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, csr_array):
        arrays = value.data, value.indices, value.indptr
        return {"csr": [encode_child(array) for array in arrays], "shape": value.shape}
    if is_dataclass(value):
        kind = kind_by_path[f"{type(value).__module__}:{type(value).__name__}"]
        children = {field.name: encode_child(getattr(value, field.name)) for field in fields(value)}
        return {"kind": kind, "fields": children}
    if isinstance(value, dict) and is_dataclass(next(iter(value.values()), None)):
        return {"objects": {name: encode_child(child) for name, child in value.items()}}
    return {"json": value}


def _decode_node(node: dict[str, Any], tensors: dict[str, np.ndarray]) -> Any:
    """Return the array, CSR matrix, JSON value, `StoredObject` or dict of those that a layout node describes."""
    match node:
        case {"array": name}:
            return tensors[name]
        case {"rows": row_mask_node, "values": values_node}:
            row_mask = _decode_node(row_mask_node, tensors)
            values = _decode_node(values_node, tensors)
            matrix = np.zeros((len(row_mask), values.shape[1]), values.dtype)
            matrix[row_mask] = values
            return matrix
        case {"csr": components, "shape": shape}:
            return csr_array(tuple(_decode_node(part, tensors) for part in components), shape=tuple(shape))
        case {"objects": children}:
            return {name: _decode_node(child, tensors) for name, child in children.items()}
        case {"json": value}:
            return value
        case _:
            values = {name: _decode_node(child, tensors) for name, child in node["fields"].items()}
            return StoredObject(node["kind"], values)


def _instantiate_object(stored: Any) -> Any:
    """Return `stored` with each `StoredObject` replaced by its dataclass instance."""
    if isinstance(stored, dict):
        return {name: _instantiate_object(value) for name, value in stored.items()}
    if not isinstance(stored, StoredObject):
        return stored
    class_path = _get_class_paths().get(stored.kind)
    if class_path is None:
        raise Conflict(_NEWER_RELEASE_MESSAGE)
    stored_class = resolve_name(class_path)
    try:
        signature(stored_class).bind(**stored.fields)
    except TypeError as error:
        raise Conflict(
            f"Another release of Edgewise trained this model version, and this one cannot read its "
            f"{stored.kind!r} ({error}). Train again, or upgrade Edgewise."
        ) from None
    return stored_class(**{name: _instantiate_object(value) for name, value in stored.fields.items()})
