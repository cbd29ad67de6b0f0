"""Migrates weights from format 1 to format 2, which differ in names, encoder revisions and the structure of blends.

The migration runs when weights are read, so it covers both stored versions and restored backups.
"""

from edgewise.models.blend.migration import migrate_blend_object
from edgewise.models.stored_object import StoredObject

#: Format 1 kind -> format 2 kind.
_KIND_RENAMES = {
    "blend-advisor": "blend-auxiliary",
    "blend-content": "blend-tfidf",
    "blend-ledger": "blend-decayed-counts",
    "blend-neighbours": "blend-neighbor-table",
    "blend-pulse": "blend-activity",
    "blend-sentences": "blend-sentence-embeddings",
    "blend-space": "blend-embedding-space",
    "blend-vectors": "blend-quantized-matrix",
    "bundle": "artifact",
    "cells": "ivf-index",
    "counts": "popularity",
    "lexical": "tfidf-index",
    "dkn-pairs": "dkn-pair-mlp",
    "glory-entities": "glory-entity-encoder",
    "glory-graph": "glory-gated-graph",
    "news-cues": "news-linear-term",
    "news-entities": "news-entity-table",
    "news-gists": "news-content-embedder",
    "news-inputs": "news-preprocessor",
    "news-neighbours": "news-neighbor-table",
    "news-packing": "news-vector-layout",
    "news-pool": "news-attention-pooling",
    "news-sets": "news-self-attention",
    "news-words": "news-word-embedder",
    "papers": "voprec",
    "phrase_counts": "key2vec-frequencies",
    "phrase_usage": "key2vec-corpus-statistics",
    "phrase_vectors": "key2vec-embeddings",
}

#: Format 1 kind -> format 1 field -> format 2 field.
_FIELD_RENAMES = {
    "blend-advisor": {"alone": "is_standalone"},
    "blend-content": {"counts": "term_counts"},
    "blend-ledger": {"rows": "item_indices"},
    "blend-neighbours": {"rows": "neighbor_indices", "roots": "weight_codes"},
    "blend-pulse": {"settled": "compacted", "recent": "pending", "total": "total_state"},
    "blend-ranker": {
        "names": "feature_names",
        "centre": "feature_means",
        "scale": "feature_scales",
        "direct": "linear_weights",
        "hidden": "hidden_weights",
        "context": "context_weights",
        "bias": "hidden_bias",
        "output": "output_weights",
    },
    "blend-sentences": {"encoder": "encoder_name", "basis": "projection"},
    "blend-space": {"vectors": "item_vectors", "askers": "query_vectors"},
    "blend-vectors": {"levels": "codes"},
    "bigi": {"learned": "has_user_embeddings"},
    "bigi-pairs": {"learned": "has_user_embeddings", "output": "output_weights"},
    "bigi-users": {"mixes": "output_weights"},
    "knowledge": {"rarities": "entity_idf", "mentioned": "is_mentioned"},
    "lexical": {"worded": "nonempty_document_count"},
    "sentences": {"digests": "text_hashes"},
    "translations": {"shifts": "relation_vectors", "reaches": "entity_projection_dots"},
    "bundle": {"listed": "has_item_record", "stored_users": "uses_stored_user_vectors", "cells": "ivf_index"},
    "cells": {"centres": "centroids", "probes": "probe_count", "strays": "unindexed_items"},
    "dkn": {
        "inputs": "preprocessor",
        "packing": "layout",
        "cues": "linear_term",
        "history": "history_length",
    },
    "dkn-kcnn": {"entity": "entity_transform", "context": "context_transform"},
    "dkn-pairs": {
        "left": "left_layer",
        "right": "right_weight",
        "output": "output_layer",
        "product": "product_weights",
    },
    "glory": {
        "inputs": "preprocessor",
        "packing": "layout",
        "cues": "linear_term",
        "history": "history_length",
        "before": "predecessors",
        "read_with": "entity_neighbors",
        "mentioned": "mentioned_entities",
        "marks": "vector_fingerprints",
        "moved": "has_changed_neighbors",
    },
    "glory-entities": {"lift": "output_projection"},
    "glory-graph": {
        "messages": "message_weights",
        "incoming": "input_gates",
        "recurrent": "recurrent_gates",
        "hops": "hop_count",
    },
    "glory-network": {
        "title": "title_encoder",
        "gist": "content_weights",
        "local_entities": "local_entity_encoder",
        "global_entities": "global_entity_encoder",
        "graph": "graph_encoder",
        "history_pool": "history_pooling",
        "user": "user_encoder",
        "candidate_pool": "candidate_pooling",
    },
    "news-cues": {"record": "item_statistics"},
    "news-entities": {"ids": "entity_ids", "vectors": "embeddings", "contexts": "context_embeddings"},
    "news-gists": {"encoder": "encoder_name", "codes": "category_codes", "digests": "title_hashes"},
    "news-inputs": {"words": "word_embedder", "entities": "entity_table", "gists": "content_embedder"},
    "news-neighbours": {"rows": "neighbor_indices", "counts": "neighbor_counts"},
    "news-packing": {"widths": "dimensions"},
    "news-pool": {"hidden": "hidden_layer"},
    "news-sets": {"projection": "qkv_projection", "heads": "head_count", "pool": "pooling"},
    "news-words": {"encoder": "encoder_name", "tuned": "tuned_words", "offsets": "tuned_offsets"},
    "papers": {"lexical": "tfidf_index", "citers": "citing_papers", "draft_prominence": "default_prominence"},
    "key2vec": {"vectors": "phrase_embeddings", "usage": "corpus_statistics"},
    "phrase_counts": {"keys": "terms"},
    "phrase_usage": {"documents": "document_count"},
    "phrase_vectors": {
        "learned": "token_embeddings",
        "buckets": "ngram_embeddings",
        "shortest_ngram": "min_ngram_length",
        "longest_ngram": "max_ngram_length",
    },
}

#: Format 1 stored no encoder revision. These were the latest revisions when it was released.
_ENCODER_REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def migrate_format_1(stored: StoredObject) -> StoredObject:
    """Return the format 2 equivalent of a format 1 object and of all objects nested in it."""
    field_renames = _FIELD_RENAMES.get(stored.kind, {})
    fields = {
        field_renames.get(name, name): migrate_format_1(value) if isinstance(value, StoredObject) else value
        for name, value in stored.fields.items()
    }
    encoder_name = stored.fields.get("encoder")
    if isinstance(encoder_name, str) and (revision := _ENCODER_REVISIONS.get(encoder_name)):
        fields[field_renames.get("encoder", "encoder")] = f"{encoder_name}@{revision}"
    return migrate_blend_object(StoredObject(_KIND_RENAMES.get(stored.kind, stored.kind), fields))
