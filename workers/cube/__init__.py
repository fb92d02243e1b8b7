"""Sums pieces of cubes on a device."""
