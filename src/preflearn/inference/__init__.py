"""The latent Gaussian engine: arrays in, a frozen posterior out.

Latent values f have the prior N(m, K). Each observation, or site, sees one number z, a row of A f.
Every approximation puts a Gaussian in place of each site, which gives the curvature H = A' W A and
the posterior covariance S = inv(inv(K) + H). `contracts.py` says what the parts owe each other.
"""
