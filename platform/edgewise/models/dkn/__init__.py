"""DKN: a deep knowledge-aware network for news recommendation (Wang et al., WWW 2018)."""
