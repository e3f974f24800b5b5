"""A web page that shows the inside of a language model as it reads a text."""
