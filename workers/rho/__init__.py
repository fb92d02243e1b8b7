"""The rho engine: walks on a device, and retraces them on the host."""
