"""Cube sums: ciphers, jobs, the reference, and the testers."""
