"""From files to strings, and from strings to ids."""
