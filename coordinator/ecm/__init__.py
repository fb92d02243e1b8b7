"""Factoring campaigns: lines of input, the composites among them, and their curves."""
