"""The pretrained backbone, and what rests on it: learned saliency and proposed labels."""
