"""Gene sets that are over-represented in a study's gene lists."""
