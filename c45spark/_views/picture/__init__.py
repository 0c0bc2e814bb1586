"""A model as boxes and branches: laid out once, and drawn as SVG or by matplotlib."""
