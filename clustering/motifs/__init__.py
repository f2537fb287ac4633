"""Sequences, and the motifs that a set of genes shares."""
