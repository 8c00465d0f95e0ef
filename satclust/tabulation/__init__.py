"""The measures of a model under some labels, as tables for people."""
