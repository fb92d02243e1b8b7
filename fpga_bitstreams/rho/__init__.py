"""The core that walks on a Koblitz curve."""
