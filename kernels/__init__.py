"""What runs on a device: circuit generators, their printer, and C/CUDA/OpenCL sources."""
