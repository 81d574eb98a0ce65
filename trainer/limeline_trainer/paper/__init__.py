"""The paper's small autoencoder."""
