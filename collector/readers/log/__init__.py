"""Reads the text that ptxas, nvlink and cuobjdump print."""
