"""Define the command line. Each command reads its flags, calls one function and prints the result."""
