"""Readers for the export formats of bibliographic databases and reference managers."""
