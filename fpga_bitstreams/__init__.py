"""The layer reserved for gateware. No FPGA design exists yet."""
