"""What the commands share: options, logs, questions and output."""
