"""Reads from and writes to Neo4j servers other than the one that Edgewise stores its data in."""
