"""Readers of images, genes, the ontology, annotations and BDGP."""
