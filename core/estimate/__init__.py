"""From class scores and labels to a fraction with an interval."""
