"""Running, showing, checking and measuring rho campaigns."""
