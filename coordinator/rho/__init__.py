"""The rho campaign and its tables."""
