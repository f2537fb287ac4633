"""FlyExpress: search gene expression in fly embryos at the exact developmental stage."""
