"""Each module's `run()` measures one topic beside its peers and returns a Markdown section."""
