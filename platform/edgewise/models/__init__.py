"""The scorer of each model, and the artifact and weights format in which a trained scorer is stored."""
