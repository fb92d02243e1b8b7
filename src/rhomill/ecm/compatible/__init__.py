"""`rhomill ecm`: the flags, output and exit status of GMP-ECM."""
