"""The live status page, in a process of its own."""
