"""Device selection and seeding for the torch models."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from edgewise.config.gpu import is_gpu_usable

logger = logging.getLogger(__name__)


def run_on_best_device[T](fit: Callable[[torch.device], T], seed: int) -> T:
    """Run a fit reproducibly: on the GPU if there is a usable one with enough memory, otherwise on the CPU.

    Args:
        fit: Trains on the given device. It is called again with the CPU if the GPU runs out of memory.
        seed: The seed of torch's generators. Their previous state is restored afterwards.

    Returns:
        The result of `fit`.
    """
    if is_gpu_usable():
        try:
            with torch.random.fork_rng([torch.cuda.current_device()]), _use_deterministic_algorithms():
                torch.manual_seed(seed)
                return fit(torch.device("cuda"))
        except torch.OutOfMemoryError as error:
            logger.warning("Restarting the fit on the CPU: %s", str(error).partition("\n")[0])
        finally:
            # An idle worker process must not hold GPU memory that the other worker processes need.
            gc.collect()
            torch.cuda.empty_cache()
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return fit(torch.device("cpu"))


@contextmanager
def _use_deterministic_algorithms() -> Iterator[None]:
    """Enable deterministic kernels. By default, CUDA scatter and index kernels sum in arbitrary order."""
    was_enabled = torch.are_deterministic_algorithms_enabled()
    was_warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_enabled, warn_only=was_warn_only)
