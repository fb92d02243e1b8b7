"""The core that sums a cipher over a cube."""
