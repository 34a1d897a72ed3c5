"""Training for the server, in a child process, and the rows that it keeps."""
