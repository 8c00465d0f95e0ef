"""Rules and objectives as text, in which a bare word or a `quoted name` is a column.

The text is parsed, and never run. What it makes prints as text that reads back the same, since the
data in it is named by the text that stands for it.
"""
