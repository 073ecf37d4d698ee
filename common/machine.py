"""What this machine gives the process."""


def usable_cores() -> int:
    """Under a batch scheduler, `taskset` or a container's CPU quota, fewer than the machine has."""
    from loky import cpu_count

    return cpu_count()
