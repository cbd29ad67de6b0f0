"""The serving side of BiGI."""
