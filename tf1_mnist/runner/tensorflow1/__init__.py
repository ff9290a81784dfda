"""The `tensorflow` that programs import: names, seeding, contrib, 0.x signatures and the loader."""
