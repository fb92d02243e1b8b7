"""The bitsliced and packed kernels of the Koblitz walk."""
