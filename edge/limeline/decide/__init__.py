"""From a fruit's scores and size to its verdict."""
