"""The elliptic-curve method: its mathematics, plans, GMP reference and messages."""
