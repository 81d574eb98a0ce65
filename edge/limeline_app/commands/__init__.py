"""One module for each edge-* command. Each imports the rest only once it runs, so that --help is quick."""
