"""Converting between Python values and protobuf messages."""
