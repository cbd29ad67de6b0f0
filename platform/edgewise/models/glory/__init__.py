"""GLORY: global graph-enhanced personalized news recommendation (Yang et al., RecSys 2023)."""
