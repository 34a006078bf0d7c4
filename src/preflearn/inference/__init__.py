"""The latent Gaussian engine: arrays in, a frozen posterior out."""
