"""How many threads work side by side."""

import os

CORES = min(os.cpu_count() or 1, 8)
