"""One script for each command."""
