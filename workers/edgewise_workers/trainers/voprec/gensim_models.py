"""Doc2Vec on texts and skip-gram on walks, both from gensim with hierarchical softmax.

Both train on one thread, so that the seed determines the result. gensim is optional, and imported on use.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise_workers.trainers.voprec.progress import ProgressRange

_INITIAL_LEARNING_RATE = 0.025
_FINAL_LEARNING_RATE = 0.0001
_SEQUENCES_PER_CALL = 4000
_MIN_WORD_COUNT = 2


def train_doc2vec(
    texts: Sequence[list[str]],
    dimension: int,
    window: int,
    epoch_count: int,
    seed: int,
    progress: ProgressRange,
) -> FloatArray:
    """Train PV-DM with an averaged context on tokenized texts.

    Returns:
        `(text_count, dimension)`, zero for a text none of whose words occurs twice in the corpus.
    """
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    order = np.random.default_rng(seed).permutation(len(texts)).tolist()
    corpus = [TaggedDocument(texts[index], [index]) for index in order]
    model = Doc2Vec(
        vector_size=dimension,
        window=window,
        dm=1,
        dm_mean=1,
        hs=1,
        negative=0,
        min_count=_MIN_WORD_COUNT,
        seed=seed,
        workers=1,
    )
    model.scan_vocab(corpus)
    # Hierarchical softmax needs two words to build its tree.
    if sum(count >= _MIN_WORD_COUNT for count in model.raw_vocab.values()) < 2:
        return np.zeros((len(texts), dimension), np.float32)
    model.prepare_vocab()
    model.prepare_weights()

    def get_documents(positions: range) -> list[TaggedDocument]:
        return [corpus[position % len(corpus)] for position in positions]

    _train_in_blocks(model, get_documents, epoch_count * len(corpus), progress)
    has_known_word = np.array([any(word in model.wv for word in text) for text in texts])
    return model.dv.vectors * has_known_word[:, None]


def train_skipgram(
    walks: IndexArray, node_count: int, dimension: int, window: int, seed: int, progress: ProgressRange
) -> FloatArray:
    """Train skip-gram for one epoch on `walks`, which is `(walk_count, walk_length)`.

    Returns:
        `(node_count, dimension)`, zero for a node that no walk visits.
    """
    from gensim.models import Word2Vec

    embeddings = np.zeros((node_count, dimension), np.float32)
    visit_counts = np.bincount(walks.ravel(), minlength=node_count)
    visited_nodes = np.flatnonzero(visit_counts)
    if len(visited_nodes) < 2:
        return embeddings
    # gensim hangs on integer tokens with hierarchical softmax.
    tokens = np.array([str(node) for node in range(node_count)], object)
    model = Word2Vec(
        vector_size=dimension,
        window=window,
        sg=1,
        hs=1,
        negative=0,
        min_count=1,
        sample=0,
        seed=seed,
        workers=1,
    )
    model.build_vocab_from_freq(
        dict(zip(tokens[visited_nodes], visit_counts[visited_nodes].tolist(), strict=True))
    )
    _train_in_blocks(model, lambda positions: tokens[walks[positions]].tolist(), len(walks), progress)
    embeddings[visited_nodes] = model.wv[tokens[visited_nodes]]
    return embeddings


def _train_in_blocks(
    model: Any, get_sequences: Callable[[range], list[Any]], sequence_count: int, progress: ProgressRange
) -> None:
    """Train with a linearly decaying learning rate, in many short calls.

    Progress must be reported from the calling thread: an exception in one of gensim's threads hangs it.
    """
    for block in progress.iterate_blocks(sequence_count, _SEQUENCES_PER_CALL):
        start_rate, end_rate = np.interp(
            [block.start, block.stop], [0, sequence_count], [_INITIAL_LEARNING_RATE, _FINAL_LEARNING_RATE]
        )
        batch = get_sequences(range(sequence_count)[block])
        model.train(batch, total_examples=len(batch), epochs=1, start_alpha=start_rate, end_alpha=end_rate)
