"""Scorer interfaces, top-k selection and the IVF index."""
