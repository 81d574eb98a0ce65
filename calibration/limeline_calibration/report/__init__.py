"""Reports: a short text for the terminal, and one self-contained HTML file."""
