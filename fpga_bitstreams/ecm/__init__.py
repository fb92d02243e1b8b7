"""A processor for arithmetic modulo N, and the programs that make it an ECM core."""
