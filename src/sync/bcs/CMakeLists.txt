# The sources of this part.
