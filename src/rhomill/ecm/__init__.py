"""Running, showing, checking and measuring factoring."""
