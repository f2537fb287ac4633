"""Genome-wide expression maps: how many genes are expressed at each spot. Yuan et al. 2014, section 3.2."""
