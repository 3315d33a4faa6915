"""Random programs of 20 to 200 statements of plain Python, and NumPy as their reference."""
