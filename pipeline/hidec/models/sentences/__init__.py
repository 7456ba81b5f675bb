"""Frozen sentence embeddings: the encoder, where it comes from, and a cache of its vectors."""
