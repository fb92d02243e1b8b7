"""Gateware in Amaranth, and the tools that simulate it and make bitstreams of it."""
