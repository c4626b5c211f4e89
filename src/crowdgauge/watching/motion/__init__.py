"""How people move between counts: across lines, and within zones."""
