"""All that a graph can name, one operator a file, in the order that data flows."""
