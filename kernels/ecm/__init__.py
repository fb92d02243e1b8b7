"""The ECM kernel, a processor of residues, and the programs that it runs."""
