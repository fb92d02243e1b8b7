"""Devices, the engines that drive kernels on them, and the worker loop."""
