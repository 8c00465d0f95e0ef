"""Points, distances, links and labels in files, as people save them.

Nothing is imported here, so that using one module does not load the others' libraries.
"""
