"""Approximate k-nearest-neighbor search by cosine similarity, for sparse and for dense vectors.

Both searches return a `(paper_count, paper_count)` matrix. Each row holds the positive cosines of that
paper's `k` nearest other papers.
"""

import math

import faiss
import numpy as np
from numba import njit
from scipy.sparse import csr_array

from edgewise.data import FloatArray, IndexArray, normalize_rows
from edgewise_workers.trainers.voprec.progress import ProgressRange

#: A sparse search reads only this many postings of a term, those with the highest weights.
MAX_POSTINGS_PER_TERM = 1000
#: A sparse search stops after the term at which it has read this many postings.
_MAX_POSTINGS_PER_SEARCH = 10_000
#: The candidates per requested neighbor whose exact cosine a sparse search computes.
_CANDIDATES_PER_NEIGHBOR = 4
#: A dense search is exact up to this many vectors, and uses an IVF index above.
_MAX_EXACT_SEARCH_SIZE = 20_000
_PROBE_COUNT = 8
_QUERY_BLOCK_SIZE = 5000

#: The `indptr`, `indices` and `data` of a CSR matrix, which Numba cannot take as an object.
type CsrArrays = tuple[IndexArray, IndexArray, FloatArray]


def find_sparse_neighbors(vectors: csr_array, k: int, progress: ProgressRange) -> csr_array:
    """Search sparse unit vectors: retrieve candidates by a paper's rarest terms, and rescore on all terms."""
    paper_count, term_count = vectors.shape
    document_frequencies = np.bincount(vectors.indices, minlength=term_count)
    vectors = vectors[:, np.argsort(document_frequencies, kind="stable")].sorted_indices()
    postings = vectors.T.tocsr()
    for term in np.flatnonzero(np.diff(postings.indptr) > MAX_POSTINGS_PER_TERM):
        span = slice(*postings.indptr[term : term + 2])
        order = np.argsort(-postings.data[span], kind="stable")
        postings.indices[span] = postings.indices[span][order]
        postings.data[span] = postings.data[span][order]
    paper_terms = vectors.indptr, vectors.indices, vectors.data
    term_papers = postings.indptr, postings.indices, postings.data

    candidates = np.zeros((paper_count, k * _CANDIDATES_PER_NEIGHBOR), np.int32)
    cosines = np.zeros(candidates.shape, np.float32)
    accumulators = np.zeros(paper_count, np.float32)
    visited = np.empty(_MAX_POSTINGS_PER_SEARCH + MAX_POSTINGS_PER_TERM, np.int32)
    dense_query = np.zeros(term_count, np.float32)
    for block in progress.iterate_blocks(paper_count, _QUERY_BLOCK_SIZE):
        _retrieve_candidates(
            paper_terms, term_papers, block.start, candidates[block], cosines[block], accumulators, visited
        )
        _rescore_candidates(paper_terms, block.start, candidates[block], cosines[block], dense_query)
    return _build_top_k_matrix(candidates, cosines, k)


@njit(cache=True, nogil=True)
def _retrieve_candidates(
    paper_terms: CsrArrays,
    term_papers: CsrArrays,
    first_paper: int,
    candidates: IndexArray,
    scores: FloatArray,
    accumulators: FloatArray,
    visited: IndexArray,
) -> None:
    """Fill `candidates` and `scores` with the highest partial dot products, in descending order.

    `accumulators` and `visited` are scratch buffers. `accumulators` is zero before and after the call.
    """
    paper_indptr, terms, term_weights = paper_terms
    term_indptr, posting_papers, posting_weights = term_papers
    for query in range(len(candidates)):
        paper = first_paper + query
        posting_count = 0
        visited_count = 0
        for entry in range(paper_indptr[paper], paper_indptr[paper + 1]):
            start = term_indptr[terms[entry]]
            end = min(term_indptr[terms[entry] + 1], start + MAX_POSTINGS_PER_TERM)
            for posting in range(start, end):
                candidate = posting_papers[posting]
                visited[visited_count] = candidate
                visited_count += accumulators[candidate] == 0
                accumulators[candidate] += term_weights[entry] * posting_weights[posting]
            posting_count += end - start
            if posting_count >= _MAX_POSTINGS_PER_SEARCH:
                break
        accumulators[paper] = 0
        for candidate in visited[:visited_count]:
            score = accumulators[candidate]
            accumulators[candidate] = 0
            rank = candidates.shape[1] - 1
            if score > scores[query, rank]:
                while rank and score > scores[query, rank - 1]:
                    candidates[query, rank] = candidates[query, rank - 1]
                    scores[query, rank] = scores[query, rank - 1]
                    rank -= 1
                candidates[query, rank] = candidate
                scores[query, rank] = score


@njit(cache=True, nogil=True)
def _rescore_candidates(
    paper_terms: CsrArrays,
    first_paper: int,
    candidates: IndexArray,
    scores: FloatArray,
    dense_query: FloatArray,
) -> None:
    """Replace each partial dot product in `scores` with the full one.

    `dense_query` is a scratch buffer that is zero before and after the call.
    """
    indptr, terms, term_weights = paper_terms
    for query in range(len(candidates)):
        paper = first_paper + query
        for entry in range(indptr[paper], indptr[paper + 1]):
            dense_query[terms[entry]] = term_weights[entry]
        for rank in range(candidates.shape[1]):
            if scores[query, rank] > 0:
                candidate = candidates[query, rank]
                cosine = 0.0
                for entry in range(indptr[candidate], indptr[candidate + 1]):
                    cosine += dense_query[terms[entry]] * term_weights[entry]
                scores[query, rank] = cosine
        for entry in range(indptr[paper], indptr[paper + 1]):
            dense_query[terms[entry]] = 0


def find_dense_neighbors(vectors: FloatArray, k: int, seed: int, progress: ProgressRange) -> csr_array:
    """Search dense vectors with Faiss. A zero vector has no neighbors and is no other vector's neighbor."""
    nonzero_indices = np.flatnonzero(vectors.any(axis=1))
    unit_vectors = normalize_rows(vectors[nonzero_indices])
    index = _build_faiss_index(unit_vectors, seed)
    # One extra result per query, because a query usually retrieves itself.
    candidates = np.zeros((len(vectors), k + 1), np.int32)
    cosines = np.zeros(candidates.shape, np.float32)
    for block in progress.iterate_blocks(len(unit_vectors), _QUERY_BLOCK_SIZE):
        query_indices = nonzero_indices[block]
        block_cosines, labels = index.search(unit_vectors[block], k + 1)
        neighbor_indices = nonzero_indices[labels]
        # Faiss pads a short result with the label -1.
        is_neighbor = (labels >= 0) & (neighbor_indices != query_indices[:, None])
        candidates[query_indices] = neighbor_indices
        cosines[query_indices] = np.where(is_neighbor, block_cosines, 0)
    return _build_top_k_matrix(candidates, cosines, k)


def _build_faiss_index(unit_vectors: FloatArray, seed: int) -> faiss.Index:
    vector_count, dimension = unit_vectors.shape
    flat_index = faiss.IndexFlatIP(dimension)
    if vector_count <= _MAX_EXACT_SEARCH_SIZE:
        flat_index.add(unit_vectors)
        return flat_index
    ivf_index = faiss.IndexIVFFlat(
        flat_index, dimension, math.isqrt(vector_count), faiss.METRIC_INNER_PRODUCT
    )
    ivf_index.cp.seed = seed
    ivf_index.nprobe = _PROBE_COUNT
    ivf_index.train(unit_vectors)
    ivf_index.add(unit_vectors)
    return ivf_index


def _build_top_k_matrix(candidates: IndexArray, cosines: FloatArray, k: int) -> csr_array:
    """Return the square matrix of each row's `k` highest positive cosines."""
    order = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
    candidates = np.take_along_axis(candidates, order, axis=1)
    cosines = np.take_along_axis(cosines, order, axis=1)
    is_positive = cosines > 0
    coordinates = is_positive.nonzero()[0], candidates[is_positive]
    return csr_array((cosines[is_positive], coordinates), shape=(len(candidates), len(candidates)))
