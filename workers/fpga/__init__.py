"""FPGAs as workers: a serial link, and what each attack sends over it."""
