"""Readers of the files that users bring: tables, MATLAB files, documents and dumps of posts."""
