"""What a session came to, worked out once from its archive. Every view only renders this."""
