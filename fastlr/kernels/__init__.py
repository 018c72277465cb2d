"""The only Numba code: vector arithmetic, the losses, and the passes over blocks of rows."""
