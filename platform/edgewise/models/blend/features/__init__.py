"""The feature extractors. Feature names are stored in a trained ranker, so renaming one needs a migration."""
