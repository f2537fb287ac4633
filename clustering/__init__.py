"""Clusters of co-expressed genes, within a stage range and through time."""
