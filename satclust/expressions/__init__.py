"""Expression trees over rows, and their translation into affine terms and a network of cells."""
