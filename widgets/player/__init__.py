"""The player: videos and stimuli on one clock, with their overlays and the ROI editor."""
