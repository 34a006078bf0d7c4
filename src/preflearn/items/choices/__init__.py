"""The logit model of choices and rankings: pooled, or with the tastes of each judge."""
