"""Runs a trained model: the serving graph, and batched use of it from Python."""
