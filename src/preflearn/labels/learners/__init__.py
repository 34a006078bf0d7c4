"""The learners of `PairwiseRanker`. Each gives P(first label beats second) for the pairs seen."""
