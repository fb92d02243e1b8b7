"""Runs curves on a device."""
