"""The parts joined into a Gaussian process over features, for every GP estimator."""
