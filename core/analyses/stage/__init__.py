"""A session at one moment as solids and rays, for the 3D view and for drawing over the scene video."""
