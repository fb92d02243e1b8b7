"""The kernel that sums cubes, and the passes that fit a cipher to it."""
