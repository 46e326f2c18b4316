# The tests of this part, with the label sync.
