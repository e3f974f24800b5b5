"""Files of weights. Nothing in a file is ever run as code."""
