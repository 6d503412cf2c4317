"""Transformers models on this machine. Only `model` and `checkpoint` can be imported without torch."""
