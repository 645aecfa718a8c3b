"""Runs a callable on CUDA tensors, real or fake, and holds it to what it does on the CPU."""
