"""Writes files, external query results and posted events to a catalog."""
