"""Stain patterns in pgvector, and the queries for the nearest ones."""
