"""Confocal embryos: nuclei, background, and age within cleavage cycle 14A."""
