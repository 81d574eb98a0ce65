"""The sorter: frames in, one decision for each fruit out."""
