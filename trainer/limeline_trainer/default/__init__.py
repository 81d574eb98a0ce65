"""The default model: closed-form fits on a frozen encoder."""
