"""Kernels, products and graphs for an NVIDIA GPU. docs/gpu.md is the guide."""
