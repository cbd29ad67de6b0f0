"""Model-independent training code: the trainer protocol, data splits, the epoch loop and device selection."""
