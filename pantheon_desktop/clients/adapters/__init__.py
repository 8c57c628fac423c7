"""One adapter for each client. Only `clients/registry.py` imports them."""
