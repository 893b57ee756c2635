"""Files that are copied into the output, so that lit runs it without ulpgen."""
