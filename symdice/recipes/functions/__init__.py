"""Users' functions of faces: finding their symbols, tracing them, and holding them as rules."""
