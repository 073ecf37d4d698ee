"""Notices from code that is handed no progress display. Unless the caller sets up logging, they go to stderr."""

import logging

warn = logging.getLogger("ptxwatch").warning
