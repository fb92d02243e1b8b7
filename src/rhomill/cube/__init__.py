"""Running, showing, checking and measuring cube sums."""
