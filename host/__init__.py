"""What every machine agrees on: jobs, mathematics, circuits, the GMP reference and messages."""
