"""Reports the quality of the live models, from stored metrics or on a file of held-out data."""
