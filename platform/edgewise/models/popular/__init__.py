"""The serving side of the popularity baseline."""
