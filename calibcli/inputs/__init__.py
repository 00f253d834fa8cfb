"""Reads files, or data in memory, into validated `Cases`.

`loader` decides what each file must hold and `reader` drives one file through three stages:
`formats/` (bytes to tables), `columns/` (cells to values) and `rows/` (joining, dropping, notes).
Only this package knows file formats.
"""
