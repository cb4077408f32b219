"""The commands' options. Their docstrings are the text of `--help`."""
