"""Genes, images, terms and annotations, with their importers and jobs."""
