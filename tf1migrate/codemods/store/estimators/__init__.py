"""What an Estimator program needs, besides other names, to leave graph mode."""
