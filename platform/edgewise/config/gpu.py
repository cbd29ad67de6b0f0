"""Detection of a working CUDA device."""

import logging

logger = logging.getLogger(__name__)


def is_gpu_usable() -> bool:
    """Return whether torch can run kernels on a CUDA device, and log the cause if a visible device cannot.

    `torch.cuda.is_available` is also true for a device that is out of memory, is held exclusively by another
    process, or has an architecture that the installed torch has no kernels for.
    """
    import torch

    if not torch.cuda.is_available():
        return False
    try:
        matrix = torch.ones(2, 2, device="cuda")
        (matrix @ matrix).sum().item()
    except RuntimeError as error:
        logger.warning("Using the CPU, because the GPU is unusable: %s", str(error).partition("\n")[0])
        return False
    return True
