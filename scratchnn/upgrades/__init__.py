"""Converting what earlier releases saved, at the moment when it is opened.

No other part of the library knows about old versions. docs/formats.md lists the formats.
"""
