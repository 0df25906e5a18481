"""Readers of the files that users bring: tables, MATLAB files and Stack Exchange dumps."""
