"""The model pool that gives an embryo its stage and orientation."""
