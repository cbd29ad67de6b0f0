"""Reads and writes the data of a catalog: items, users, events, impressions, citations and entities."""
