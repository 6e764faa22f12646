"""The input-output coupled hidden Markov model of eye and hand in drawing (Coen-Cagli et al.)."""
