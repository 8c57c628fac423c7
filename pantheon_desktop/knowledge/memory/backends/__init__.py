"""Implements the stores of memory on servers: Redis, Kafka, Chroma and Qdrant."""
