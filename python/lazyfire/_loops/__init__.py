"""The front end of compiled loops: the only part that reads Python."""
