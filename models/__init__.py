"""The models that come with Microtally, and the commands that train them."""
