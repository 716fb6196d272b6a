"""The commands. Each imports heavy libraries only inside its function, so that `--help` is quick."""
