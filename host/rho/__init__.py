"""The mathematics of Pollard rho on Koblitz curves, and its reference implementation."""
