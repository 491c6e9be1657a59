"""Shape, texture, colour and alignment of outlined objects."""
