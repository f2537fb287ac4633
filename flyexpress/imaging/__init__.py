"""Arrays in, arrays out: decode, segment, standardize, extract stain, filter."""
