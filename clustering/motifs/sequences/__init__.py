"""Upstream regions and enhancers, by gene and species: reading, storing, choosing and exporting them."""
