"""The campaign that hands out pieces of cubes, and keeps their sums."""
