"""One module per solver."""
