"""Builds bitstreams, and measures in simulation what they would do."""
