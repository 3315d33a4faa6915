"""The front end of compiled loops: the only part that reads Python."""

# A running loop asks this module, and should not have to import anything.
from lazyfire._loops import known as known
