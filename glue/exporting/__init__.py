"""A champion as code that needs none of nearglue."""
