"""What a run leaves: a folder written as it goes, and a page that tells its story."""
