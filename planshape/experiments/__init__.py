"""Many runs, their statistics and reports, and the papers' experiments."""
