"""The nightly job, its report and its webhook."""
