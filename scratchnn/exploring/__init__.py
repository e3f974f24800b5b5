"""Looking inside a language model: what its units do as it reads, shown as one web page."""
