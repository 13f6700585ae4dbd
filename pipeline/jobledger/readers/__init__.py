"""One file in, Arrow rows and rejects out. Nothing here knows of a warehouse."""
