"""One module per `gen` command, each with a click `command`."""
