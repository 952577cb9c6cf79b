"""Find the files of a source, wherever they are, and read them into parts."""
