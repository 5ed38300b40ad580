"""One module a command, and the options and output that they share."""
