"""The scikit-learn layer: an estimator, a metric learner, and links drawn from labels."""
