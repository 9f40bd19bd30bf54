"""Statistics: moments, quantiles and histograms."""
