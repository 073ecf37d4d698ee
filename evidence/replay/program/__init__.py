"""What runs beside the user's program. It needs only Python 3.8 and the driver."""
