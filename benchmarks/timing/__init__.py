"""The parts of `speed.py`, with their baselines, load generator and synthetic data."""
