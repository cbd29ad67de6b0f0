"""Trains VOPRec: finds text and structural neighbors, builds the bridged graph, and embeds its nodes."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from edgewise.data import Dataset, Document, FloatArray
from edgewise.errors import Unsuited
from edgewise.models.voprec.scorer import VoprecScorer, append_prominence
from edgewise.runtime.gensim_installer import require_gensim
from edgewise.text.tfidf import TfidfIndex
from edgewise_workers.trainers.voprec import VoprecSettings
from edgewise_workers.trainers.voprec.bridged_graph import (
    build_citation_edges,
    build_neighbor_edges,
    select_shared_references,
    sum_channels,
)
from edgewise_workers.trainers.voprec.factorization import factorize_walk_matrix
from edgewise_workers.trainers.voprec.gensim_models import train_skipgram
from edgewise_workers.trainers.voprec.progress import ProgressRange
from edgewise_workers.trainers.voprec.struc2vec import find_structural_neighbors
from edgewise_workers.trainers.voprec.text_neighbors import find_text_neighbors, select_text_encoder
from edgewise_workers.trainers.voprec.tuning import SEARCH_GRID, fill_default_settings, tune_hyperparameters
from edgewise_workers.trainers.voprec.walks import sample_random_walks
from edgewise_workers.training.protocol import FitResult, TrainingContext

#: The number of trials is not known in advance, so each takes this fraction of the remaining progress.
_TRIAL_PROGRESS_FRACTION = 0.25


def fit(dataset: Dataset, settings: VoprecSettings, context: TrainingContext) -> FitResult[VoprecSettings]:
    """Train VOPRec. If `context` can validate, tune the settings that are None.

    Raises:
        Unsuited: The catalog has neither citations nor text, or a setting needs gensim and it is missing.
    """
    if settings.solver == "skipgram":
        require_gensim("solver=skipgram")
    if settings.text_encoder == "doc2vec":
        require_gensim("text_encoder=doc2vec")
    progress = ProgressRange(context.report_progress)
    trainer = VoprecTrainer(dataset, progress.create_subrange(0, 0.1))
    if not trainer.tfidf_vectors.nnz and not len(dataset.citations):
        raise Unsuited("it learns from citations and text, and the catalog has neither")

    validate = context.validate
    uses_text = settings.text_neighbours > 0 and settings.text_weight != 0
    if validate and uses_text and settings.text_encoder is None:
        encoder = select_text_encoder(
            trainer.documents,
            trainer.tfidf_vectors,
            dataset.language,
            trainer.paper_adjacency,
            settings,
            progress.create_subrange(0.1, 0.15),
        )
        settings = settings.model_copy(update={"text_encoder": encoder})
    unset_names = [name for name in SEARCH_GRID if getattr(settings, name) is None]
    settings = fill_default_settings(settings)
    remaining_progress = progress.create_subrange(0.15, 1)
    if not validate or not unset_names:
        return trainer.fit(settings, remaining_progress)

    def run_trial(trial_settings: VoprecSettings) -> tuple[float, FitResult[VoprecSettings]]:
        nonlocal remaining_progress
        trial_progress = remaining_progress.create_subrange(0, _TRIAL_PROGRESS_FRACTION)
        remaining_progress = remaining_progress.create_subrange(_TRIAL_PROGRESS_FRACTION, 1)
        fit_result = trainer.fit(trial_settings, trial_progress)
        ndcg = validate(fit_result)
        context.report_progress(trial_progress.end, validation_ndcg=ndcg)
        return ndcg, fit_result

    return tune_hyperparameters(settings, unset_names, run_trial)


class VoprecTrainer:
    """Fits one dataset repeatedly, and caches what fits share if they differ only in `SEARCH_GRID` settings.

    Attributes:
        paper_indices: The items that have a record. The other items are unresolved references.
        node_indices: The item index of each graph node: the papers, then their shared references.
        paper_adjacency: `(paper_count, paper_count)`, the symmetric citation matrix.
        documents: The document of each paper.
        tfidf_vectors: `(paper_count, term_count)`.
    """

    def __init__(self, dataset: Dataset, progress: ProgressRange) -> None:
        self.dataset = dataset
        self.paper_indices = np.flatnonzero(dataset.has_item_record).astype(np.int32)
        reference_indices = select_shared_references(dataset.citation_adjacency, dataset.has_item_record)
        self.node_indices = np.r_[self.paper_indices, reference_indices]
        self.paper_adjacency = dataset.citation_adjacency[self.paper_indices][:, self.paper_indices]

        empty_document = Document()
        item_documents = [
            dataset.documents[index] if dataset.documents and has_item_record else empty_document
            for index, has_item_record in enumerate(dataset.has_item_record)
        ]
        self.documents = [item_documents[index] for index in self.paper_indices]
        blocks = progress.iterate_blocks(len(item_documents), 5000)
        document_stream = (document for block in blocks for document in item_documents[block])
        self._tfidf_index = TfidfIndex.from_documents(document_stream, dataset.language)
        self.tfidf_vectors = self._tfidf_index.postings.T.tocsr()[self.paper_indices]

        self._text_edges: csr_array | None = None
        self._structural_edges: csr_array | None = None
        self._embeddings_by_weights: dict[tuple[float | None, float | None], FloatArray] = {}

    def fit(self, settings: VoprecSettings, progress: ProgressRange) -> FitResult[VoprecSettings]:
        """Fit once, with settings in which no value is None."""
        channel_weights = settings.text_weight, settings.structure_weight
        if channel_weights not in self._embeddings_by_weights:
            graph = self._build_bridged_graph(settings, progress.create_subrange(0, 0.5))
            # Only the latest embeddings are cached, to bound memory.
            self._embeddings_by_weights.clear()
            node_embeddings = _embed_nodes(graph, settings, progress.create_subrange(0.5, 1))
            self._embeddings_by_weights[channel_weights] = node_embeddings[: len(self.paper_indices)]
        log_degrees = np.log1p(np.diff(self.paper_adjacency.indptr), dtype=np.float32)
        prominence = (settings.prominence or 0) * log_degrees / log_degrees.max(initial=1)
        item_vectors = np.zeros((len(self.dataset.items), settings.dimension), np.float32)
        item_vectors[self.paper_indices] = append_prominence(
            self._embeddings_by_weights[channel_weights], prominence
        )
        mean_prominence = float(prominence.sum()) / max(len(prominence), 1)
        scorer = VoprecScorer(item_vectors, self._tfidf_index, self._citing_papers, mean_prominence)
        return FitResult(scorer, settings)

    def _build_bridged_graph(self, settings: VoprecSettings, progress: ProgressRange) -> csr_array:
        """Return the `(node_count, node_count)` edge weights."""
        channels = [(settings.citation_weight, self._citation_edges)]
        if settings.text_weight and settings.text_neighbours and self.tfidf_vectors.nnz:
            if self._text_edges is None:
                self._text_edges = self._build_text_edges(settings, progress.create_subrange(0, 0.4))
            channels.append((settings.text_weight, self._text_edges))
        if settings.structure_weight and settings.structure_neighbours and self._citation_edges.nnz:
            if self._structural_edges is None:
                neighbors = find_structural_neighbors(
                    self.dataset.citation_adjacency,
                    self.paper_indices,
                    settings,
                    progress.create_subrange(0.4, 1),
                )
                self._structural_edges = build_neighbor_edges(neighbors)
            channels.append((settings.structure_weight, self._structural_edges))
        return sum_channels(len(self.node_indices), channels)

    def _build_text_edges(self, settings: VoprecSettings, progress: ProgressRange) -> csr_array:
        neighbors = find_text_neighbors(
            self.documents, self.tfidf_vectors, self.dataset.language, settings, progress
        )
        edges = build_neighbor_edges(neighbors, settings.graded_text)
        # A self-loop gives a paper without text neighbors an embedding, so that later queries can retrieve it.
        needs_self_loop = (np.diff(edges.indptr) == 0) & (np.diff(self.tfidf_vectors.indptr) > 0)
        return edges + diags_array(needs_self_loop.astype(np.float32))

    @cached_property
    def _citation_edges(self) -> csr_array:
        return build_citation_edges(self.dataset.citation_adjacency)[self.node_indices][:, self.node_indices]

    @cached_property
    def _citing_papers(self) -> csr_array:
        reference_mask = diags_array((~self.dataset.has_item_record).astype(np.float32))
        return csr_array(reference_mask @ self.dataset.citation_adjacency)


def _embed_nodes(graph: csr_array, settings: VoprecSettings, progress: ProgressRange) -> FloatArray:
    """Return `(node_count, settings.dimension - 1)`. The last coordinate is reserved for prominence."""
    dimension = settings.dimension - 1
    if settings.solver == "factorise":
        return factorize_walk_matrix(graph, dimension, settings.seed, progress)
    rng = np.random.default_rng(settings.seed)
    walks = sample_random_walks(
        graph, settings.walks, settings.walk_length, rng, progress.create_subrange(0, 0.05)
    )
    training_progress = progress.create_subrange(0.05, 1)
    return train_skipgram(walks, graph.shape[0], dimension, settings.window, settings.seed, training_progress)
