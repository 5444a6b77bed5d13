"""Plumbing that knows nothing of graphs: the store, errors, settings, files, the console and devices."""

from kgembed.common.errors import InputError as InputError
