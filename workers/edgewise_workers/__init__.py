"""Celery workers, and the trainers of the models."""
