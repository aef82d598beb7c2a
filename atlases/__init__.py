"""Label files and name tables of the bundled atlases."""
