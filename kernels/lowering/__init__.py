"""From a circuit to C: fuse gates, place values in memory, schedule, and print."""
